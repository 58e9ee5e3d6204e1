"""The one correction of a pot's resistance for line current and beam moves. What is left is the bath's doing.

Resistance is given as the voltage that the pot would show at a steady current. A lean bath adds about the same
millivolts to a pot of any size, which is not so of micro-ohms. Arrays are rows x time, with NaN for a gap.
"""

import numpy as np

# All assumed.
LEAST_LOAD = 0.5  # of the steady current; below it the voltage says nothing of the resistance
LEAK_PRIOR = 4e-4  # (3 mV of noise / 0.15 V of doubt about the back EMF)²
LARGEST_CHANGE = 0.04  # V from one reading to the next; more is a step, and neither noise nor leak
VOLTS_PER_MM = 0.033  # a move's usual effect
BEAM_JITTER = 0.08  # mm; a smaller change of the reading is no move
LONGEST_MOVE = 3  # readings; a beam that travels for longer is following the metal
PAUSE = 60  # s; so is one that moves again sooner
FOLLOWED = 0.4  # of a move's usual effect must show in the voltage


def _differences(values: np.ndarray) -> np.ndarray:
    """From each reading to the next, and 0 after a row's last. One long subtraction is faster than many short ones."""
    flat, found = values.reshape(-1), np.empty(values.shape, values.dtype)
    np.subtract(flat[1:], flat[:-1], out=found.reshape(-1)[:-1])
    found[:, -1] = 0
    return found


def _changes(volts: np.ndarray) -> np.ndarray:
    """The same in V: clipped, and 0 at a gap."""
    changes = _differences(volts)
    changes.clip(-LARGEST_CHANGE, LARGEST_CHANGE, out=changes)
    if (gaps := np.isnan(changes)).any():
        changes[gaps] = 0
    return changes


def steady_voltage(voltage: np.ndarray, load: np.ndarray, back_emf: float) -> np.ndarray:
    """(voltage - back_emf) / load - leak x (load - 1), in V. `load` is the current over the steady one.

    The first term is the pseudo-resistance times the steady current. A back EMF that is a little wrong leaks
    current swings into it. The leak is each row's ridge regression of that term's changes on those of the load.
    """
    volts = (voltage - back_emf) / (np.where(low, np.nan, load) if (low := load < LEAST_LOAD).any() else load)
    change, swing = _changes(volts), _differences(load)
    np.copyto(swing, 0, where=change == 0)
    leak = np.vecdot(swing, change) / (np.vecdot(swing, swing) + LEAK_PRIOR)
    leaked = np.subtract(load, 1, out=change)
    leaked *= leak[:, None]
    volts -= leaked
    return np.asarray(volts)


def beam_steps(volts: np.ndarray, beam: np.ndarray, step: int, gain: float = VOLTS_PER_MM) -> np.ndarray:
    """The V that the beam added to `volts` at each reading: `gain` (V/mm) x its move (mm), or 0 if none is seen.

    A move is a run of changes in `beam`; readings are `step` s apart. It counts only if it is short, stands alone,
    and the voltage followed it. Otherwise it gives NaN: in tapping the metal falls too, and the gap stays as it was.
    """
    moves, length = _differences(beam).ravel(), volts.shape[1]
    steps = np.zeros(volts.shape, volts.dtype)
    if not len(places := np.flatnonzero(np.abs(moves) > BEAM_JITTER)):
        return steps
    # Places count through all the rows. No move runs from one row into the next, as each row ends with a 0.
    begins = np.append(True, places[1:] != places[:-1] + 1)
    start, end, move = places[begins], places[np.append(begins[1:], True)] + 1, begins.cumsum() - 1
    added, row = gain * moves[places], start // length
    expected, seen = np.bincount(move, added), volts.take(end) - volts.take(start)
    counts = end - start <= LONGEST_MOVE
    counts[1:] &= (row[1:] != row[:-1]) | ((start[1:] - end[:-1]) * step >= PAUSE)
    short_by = FOLLOWED * np.abs(expected) - seen * np.sign(expected)
    if len(doubtful := np.flatnonzero(counts & ~(short_by < 0))):  # noise may have hidden that much
        noise = np.einsum("rt->r", np.abs(_changes(volts[row[doubtful]]))) / (length - 1)
        counts[doubtful] = short_by[doubtful] < noise
    steps.put(places + 1, np.where(counts[move], added, np.nan))
    return steps
