"""How a pot's resistance is moving, as mV at the present current, once beam moves and other steps are taken out."""

import numba
import numpy as np

from smeltwise_pot.resistance import LEAST_LOAD, beam_steps, steady_voltage

BIN = 0.25  # min
SLOPE_SPANS = (1.0, 2.0, 4.0, 7.0, 12.0, 20.0, 35.0)  # min
RAW_SPANS = (1.0, 3.0, 10.0)
NAMES = (
    *(f"slope_{span:g}min" for span in SLOPE_SPANS),  # mV/min
    *(f"raw_slope_{span:g}min" for span in RAW_SPANS),  # the same with the steps left in
    "rise",  # mV above the lowest two minutes of the window
    "raw_rise",  # mV above the window's mean, with the steps left in
    "steps_down",  # mV that downward steps took off in the last 20 minutes
    "steps_up",
    "noise",  # mV
    "jump",  # mV; the largest rise from one reading to the next, among the last few
    "steady_slope_short",  # mV/min; the least over successive stretches, so that no lone step can raise it
    "steady_slope_long",
    "calm_minutes",  # since the last anode effect or loss of current, or the whole window
)

# All assumed.
STEP_WOBBLES, SMALLEST_STEP = 4.0, 0.008  # times the wobble of block means, and V
SETTLING_BINS = 8  # after an anode effect
LONGEST_HOLD = 5  # bins; a reading that repeats for longer is taken as measured again

# Loops run from 0 over slices, which lets them vectorise. No kernel allocates, so none needs to count references.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_compiled = numba.njit(fastmath=True, **_OPTIONS)  # for readings, which are all finite
_with_gaps = numba.njit(cache=True, nogil=True, **_OPTIONS)
_at = np.uint64  # an index that is not checked for counting from the end


@_with_gaps
def _loads(current: np.ndarray, load: np.ndarray) -> None:
    """Each row's current over its newest positive one."""
    for row in range(len(load)):
        own, out, newest = current[row], load[row], current.shape[1] - 1
        while newest and not own[newest] > 0:
            newest -= 1
        steady = max(own[newest], np.float32(1))
        for t in range(len(out)):
            out[t] = own[t] / steady


@_with_gaps
def _calm_from(voltage: np.ndarray, load: np.ndarray, limit: float) -> int:
    """The first bin after the last anode effect or loss of current, or 0."""
    start = np.int32(0)
    for t in range(len(voltage)):
        start = max(start, np.int32(t + 1 if (voltage[t] > limit) | (load[t] < LEAST_LOAD) else 0))
    return int(start)


@_with_gaps
def _readings(windows: tuple[np.ndarray, ...], row: int, start: int, out: np.ndarray) -> int:
    """Fills the rows of `out` with the minute, the volts at steady current and the beam's steps. Returns how many.

    Gaps and held values are left out, so that any sampling period gives an even series.
    """
    voltage, load = windows[0][row, start:], windows[1][row, start:]
    volts, steps = windows[2][row, start:], windows[3][row, start:]
    minutes, levels, moves, by_beam = out[0], out[1], out[2], out[3]
    bins, count, kept, last = len(voltage), np.uint64(0), -LONGEST_HOLD, np.float32(np.nan)
    moves[:] = by_beam[:] = 0
    move = count
    for t in range(bins):
        if voltage[t] > 0 and load[t] > 0 and (voltage[t] != last or t - kept >= LONGEST_HOLD):
            minutes[count], levels[count] = (t + 1 - bins) * BIN, volts[t]
            if abs(steps[t]) > 0 and count:
                # A move over several readings is one step, at its first.
                move = move if steps[t - 1] else count
                moves[move] += steps[t]
                by_beam[count] = steps[t]
            count, kept, last = count + np.uint64(1), t, voltage[t]
    return int(np.int64(count))  # signed again, for sums with other indices


@_compiled
def _clipped_sum(sizes: np.ndarray, most: float) -> float:
    total = 0.0
    for t in range(len(sizes)):
        total += min(sizes[t], most)
    return total


@_compiled
def _noise(volts: np.ndarray, work: np.ndarray) -> float:
    """The typical change from one reading to the next, with the large ones clipped."""
    later, sizes = volts[1:], work[: len(volts) - 1]
    for t in range(len(sizes)):
        sizes[t] = abs(later[t] - volts[t])
    return _clipped_sum(sizes, 2.5 * _clipped_sum(sizes, 2.5) / len(sizes)) / len(sizes)


@_compiled
def _change(sums: np.ndarray, start: int, size: int, skip: int) -> float:
    """From the sum of the `size` values before `start` to that of as many after it, `skip` values on."""
    return (
        sums[_at(start + skip + size)] - sums[_at(start + skip)] - sums[_at(start)] + sums[_at(start - size)]
    )


@_compiled
def _step_at(t: int, count: int, block: int, volts: np.ndarray, minutes: np.ndarray) -> float:
    """How far the change across reading t lies beyond the trends on both sides of it. Takes running sums.

    Means of a few readings keep the metal pad's waves out. A run-away is steeper still afterwards, so it is
    no step; at the newest readings, with no trend after them yet, only a fall can be told from one.
    """
    size = min(block, count - 1 - t)
    jump, span = _change(volts, t, size, 1) / size, _change(minutes, t, size, 1) / size
    before = span * _change(volts, t - block, block, 0) / _change(minutes, t - block, block, 0)
    size = min(block, (count - 1 - t) // 2)
    if 2 * size < block:
        return min(jump - min(before, 0.0), 0.0)
    after = span * _change(volts, t + 1 + size, size, 0) / _change(minutes, t + 1 + size, size, 0)
    return jump - min(max(jump, min(before, after)), max(before, after))


@_compiled
def _wobble(sums: np.ndarray, block: int, work: np.ndarray) -> float:
    """The typical bend of the means of `block` readings, with the large ones clipped. Takes running sums."""
    span = len(sums) - 1 - 3 * block
    bends = work[: max(span + 2, 0) // 3]
    first, second, third, fourth = sums, sums[block:], sums[2 * block :], sums[3 * block :]
    for k in range(len(bends)):
        t = 3 * k
        bends[k] = abs(fourth[t] - first[t] - 3 * (third[t] - second[t])) / block
    wobble = 1.0
    for _ in range(3):
        wobble = 3 * _clipped_sum(bends, 2 * wobble) / max(span, 1)
    return wobble


@_compiled
def _next_doubt(t: int, block: int, least: float, sums: np.ndarray, steps: np.ndarray) -> int:
    """The next reading with a known step, or a change of over `least` across it. The newest few all count."""
    while (
        t + 1 + block < len(sums) and steps[_at(t)] == 0 and abs(_change(sums, t, block, 1)) <= least * block
    ):
        t += 1
    return t


@_compiled
def _remove_steps(volts: np.ndarray, block: int, steps: np.ndarray, work: np.ndarray) -> None:
    """Takes out the steps that are left: work on the pot, and the moves of a beam that is not mapped.

    `work` has the running sums of the volts, which are kept up, and of the minutes.
    """
    count = len(volts)
    sums, minute_sums = work[0, : count + 1], work[1]
    wobble = _wobble(sums, block, work[2])
    least = max(STEP_WOBBLES * wobble, SMALLEST_STEP)

    t = 2 * block
    while t < count - 1:
        t = _next_doubt(t, block, least / 2, sums, steps)
        size = min(block, count - 1 - t)
        # Where the beam is known to have moved, what its usual effect left over need not be large to be real.
        known = steps[t] != 0 and t + 2 * block < count
        if known or abs(_change(sums, t, size, 1)) > size * least / 2:
            step = _step_at(t, count, block, sums, minute_sums)
            large = abs(step) * size > least * block  # fewer readings leave more of the waves in
            if large and t < count - 2:
                large = abs(step) >= abs(_step_at(t + 1, count, block, sums, minute_sums))
            if large or (known and abs(step) > wobble):
                later, later_sums = volts[t + 1 :], sums[t + 1 :]
                # The step may have fallen inside this bin.
                mended = (volts[t - 1] + later[0] - step) / 2 - volts[t]
                volts[t] += mended
                for k in range(len(later)):
                    later[k] -= step
                for k in range(len(later_sums)):
                    later_sums[k] += mended - k * step
                steps[t] += step
                t += block
        t += 1


@_compiled
def _slopes(minutes: np.ndarray, volts: np.ndarray, spans: tuple[float, ...], out: np.ndarray) -> None:
    """Least-squares slopes in mV/min over trailing spans, shortest first. NaN where under half is covered."""
    end, newest = len(volts), volts[-1]
    time = level = squares = products = 0.0
    for k in range(len(spans)):
        start = max(len(volts) - 1 - int(spans[k] / BIN), 0)
        while start < end and minutes[start] < -spans[k]:
            start += 1
        times, values = minutes[start:end], volts[start:end]
        for t in range(len(times)):
            time, level = time + times[t], level + (values[t] - newest)
            squares, products = squares + times[t] ** 2, products + times[t] * (values[t] - newest)
        end, count = start, len(volts) - start
        if count >= 2 and minutes[-1] - minutes[start] >= spans[k] / 2:
            out[k] = 1000 * (count * products - time * level) / (count * squares - time * time)


@_compiled
def _describe(count: int, work: np.ndarray, out: np.ndarray) -> None:
    """All of `NAMES` but the last, from the readings in `work`."""
    first = len(SLOPE_SPANS) + len(RAW_SPANS)
    minutes, volts, steps, by_beam = work[0, :count], work[1, :count], work[2, :count], work[3, :count]
    sums, minute_sums = work[4], work[5]
    _slopes(minutes, volts, RAW_SPANS, out[len(SLOPE_SPANS) :])
    out[first + 4] = 1000 * _noise(volts, work[6])
    now, raw, moved, total, time = (volts[-1] + volts[-2]) / 2, 0.0, 0.0, 0.0, 0.0
    sums[0] = minute_sums[0] = 0
    for t in range(count):
        raw, moved = raw + volts[t], moved + by_beam[t]
        volts[t] -= moved
        sums[t + 1] = total = total + volts[t]
        minute_sums[t + 1] = time = time + minutes[t]
    out[first + 1] = 1000 * (now - raw / count)
    # Readings to average: about a minute's worth.
    block = max(2, min(4, int(0.5 + count / (minutes[-1] - minutes[0]))))
    _remove_steps(volts, block, steps, work[4:])

    down = up = jump = 0.0
    for t in range(count):
        step = steps[t] if minutes[t] > -20 else 0.0
        down, up = down - min(step, 0.0), up + max(step, 0.0)
    later, lowest = sums[8 : count + 1], sums[8]
    for t in range(len(later)):
        lowest = min(lowest, later[t] - sums[t])
    _slopes(minutes, volts, SLOPE_SPANS, out)
    for t in range(count - block - 2, count):
        jump = max(jump, volts[t] - volts[t - 1])
    out[first] = 1000 * ((volts[-1] + volts[-2]) / 2 - lowest / 8)
    out[first + 2], out[first + 3], out[first + 5] = 1000 * down, 1000 * up, 1000 * jump
    for k in range(2):
        size, least = (block - 1) * (k + 1), 1e9
        if count >= 4 * size:
            for start in range(count - 3 * size, count, size):
                least = min(least, _change(sums, start, size, 0) / _change(minute_sums, start, size, 0))
            out[first + 6 + k] = 1000 * least


@_with_gaps
def _fill(windows: tuple[np.ndarray, ...], limit: float, work: np.ndarray, table: np.ndarray) -> None:
    bins = windows[0].shape[1]
    for row in range(len(table)):
        calm = _calm_from(windows[0][row], windows[1][row], limit)
        table[row, -1] = (bins - calm) * BIN
        count = _readings(windows, row, calm + SETTLING_BINS if calm else 0, work)
        if count >= 8:
            _describe(count, work, table[row])


def resistance_trend(
    voltage: np.ndarray, current: np.ndarray, beam: np.ndarray, back_emf: float, effect_voltage: float
) -> np.ndarray:
    """Rows x `NAMES`, from windows of 15 s means in V, kA and mm. The beam may be all NaN."""
    table = np.full((len(voltage), len(NAMES)), np.nan, np.float32)
    _loads(_plain(current), load := np.empty(current.shape, np.float32))
    volts = steady_voltage(voltage, load, back_emf)
    parts = voltage, load, volts, beam_steps(volts, beam, round(60 * BIN))
    _fill(tuple(map(_plain, parts)), np.float32(effect_voltage), np.empty((7, voltage.shape[1] + 1)), table)
    return table


def _plain(values: np.ndarray) -> np.ndarray:
    """One type of array for the kernels, so that each is compiled once."""
    view = np.ascontiguousarray(values, np.float32).view()
    view.flags.writeable = False
    return view
