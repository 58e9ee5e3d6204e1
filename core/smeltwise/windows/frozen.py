"""When a measurement has stood still for too long: the one rule, and its use on stored samples. All is assumed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from smeltwise.api.days import SHORTEST_DAY
from smeltwise.api.quality import frozen_seconds
from smeltwise.api.signals import Signal
from smeltwise.base.times import DAY, HOUR, seconds
from smeltwise.config.groups import Group
from smeltwise.storage.history.store import History
from smeltwise.storage.history.tracks import STRIDE, Track, keys

MOVES = 32  # the last moves that tell how lively a signal is
PAUSES = 30  # it may stand still for this many of its usual pauses
EXACT, FINE = 3e-4, 5e-4  # steps, as shares of the level: 1.2 mV and 2 mV on a pot
LONGEST = 6 * HOUR  # a signal that may stand still for longer than this is never judged
LIVELY = 3 * HOUR  # how far before a standstill its moves are looked for
PROBES = 10  # for a standstill of days, the history is looked at 1, 2, 4 ... days before
MOST_VALUES = 2_000_000


def limit(signal: Signal, value: np.ndarray, steps: np.ndarray, pauses: np.ndarray) -> np.ndarray:
    """The seconds for which each value may stand. Its last `steps` and `pauses` are rows x MOVES, NaN if too few."""
    least, usual = seconds(signal.moves_within or "0s"), signal.plausible or (-np.inf, np.inf)
    size = np.abs(steps)
    with np.errstate(divide="ignore", invalid="ignore"):
        step = size.min(axis=1) / np.abs(value)
    # Rounding or a dead band hides small moves. A drift takes four times as long to cross a step twice the size,
    # and only noise that is larger than the step shows that the signal cannot rest between two of them.
    turns = (steps[:, 1:] * steps[:, :-1] < 0).mean(axis=1)
    noisy = (step <= EXACT) | ((size.mean(axis=1) > 1.5 * size.min(axis=1)) & (turns > 0.25))
    found = np.maximum(least * np.maximum(step / FINE, 1) ** 2, PAUSES * np.quantile(pauses, 0.75, axis=1))
    found = np.where(noisy & (found <= LONGEST), found, np.inf)
    found = np.where(value > 2 * usual[1], np.minimum(found, 3 * least), found)  # an upset is never steady
    return np.where(_at_rest(signal, value), np.inf, found)


def _at_rest(signal: Signal, value: np.ndarray) -> np.ndarray:
    """As when the asset is off."""
    return np.asarray((value < (signal.plausible or (-np.inf,))[0]) | (value == 0))


def fixed_limit(signal: Signal, of_tag: float | None) -> float:
    """What the config says: seconds, infinite for never, or NaN where `limit` decides."""
    return of_tag or frozen_seconds(signal.frozen_after) or (np.nan if signal.moves_within else np.inf)


def shortest_limit(group: Group, signal: Signal) -> float:
    """No stored sample is frozen sooner. A slow signal is stored only when it changes, so its tag is judged live."""
    fixed = fixed_limit(signal, group.frozen_after.get(signal.name)) if signal.pace == "fast" else np.inf
    return seconds(signal.moves_within or "0s") if np.isnan(fixed) else fixed


class Standstills(NamedTuple):
    """Runs of one value, of one asset. A bad sample does not end a run."""

    value: np.ndarray
    start: np.ndarray
    end: np.ndarray
    limit: np.ndarray
    settled: np.ndarray  # earlier samples could not change the limit


def standstills(signal: Signal, time: np.ndarray, values: np.ndarray, least: float) -> Standstills:
    """Those that are longer than `least`, and the last."""
    moves = _moves(values)
    start, end = time[moves], time[np.append(moves, 0)[1:] - 1]
    runs = np.flatnonzero((end - start > least) | (moves == moves[-1:]))
    value = values[moves[runs]].astype(np.float64)
    allowed = limit(signal, value, *_last_moves(time, values, moves, runs))
    return Standstills(value, start[runs], end[runs], allowed, (runs > MOVES) | _at_rest(signal, value))


def _moves(values: np.ndarray) -> np.ndarray:
    """The place of each run's first sample."""
    good = np.flatnonzero(np.isfinite(values))
    return np.asarray(good[np.diff(values[good], prepend=np.nan) != 0])


def _last_moves(
    time: np.ndarray, values: np.ndarray, moves: np.ndarray, runs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    before = runs[:, None] + np.arange(-MOVES, 1)
    steps, pauses = (np.diff(np.where(before < 0, np.nan, x[moves[before.clip(0)]])) for x in (values, time))
    return steps, pauses


def stored_standstills(
    history: History, column: str, assets: Sequence[str], start: int, end: int, least: float
) -> Iterator[Standstills]:
    """For each asset, with the limits of all runs that reach `start`."""
    signal, first = history.signal(column), start - LONGEST - LIVELY
    for some, track in in_parts(history, column, assets, first, end):
        found = [standstills(signal, *_own(track, 0, number), least) for number in range(len(some))]
        # A value that has stood since before all that was read is judged by what the signal did earlier.
        old = {}
        for number, runs in enumerate(found):
            time, values = _own(track, 0, number)
            early = values[(time < start) & np.isfinite(values)]
            if len(runs.value) and (early == runs.value[0]).all() and np.isinf(runs.limit[0]):
                old[some[number]] = runs
        for asset, (steps, pauses) in earlier_moves(history, column, list(old), first).items():
            old[asset].limit[0] = limit(signal, old[asset].value[:1], steps, pauses)[0]
        yield from found


def last_standstills(
    history: History, column: str, values: Mapping[str, float], now: int
) -> Iterator[tuple[float, float]]:
    """For the value that each asset's tag shows: since when the history has had it, and how long it may stand."""
    signal, assets = history.signal(column), list(values)
    first = min(now, (history.span(assets, [column]) or (0, now))[1]) - LONGEST - LIVELY
    for some, track in in_parts(history, column, assets, first, now):
        found = {}
        for number, asset in enumerate(some):
            time, own = _own(track, 0, number)
            time, own = np.append(time, now), np.append(own, np.float32(values[asset]))
            moves = _moves(own)
            found[asset] = time[moves[-1]], _last_moves(time, own, moves, np.array([len(moves) - 1]))
        unknown = [asset for asset, (_, before) in found.items() if np.isnan(before[0]).any()]
        earlier = earlier_moves(history, column, unknown, first)
        for asset, (since, before) in found.items():
            yield (
                float(since),
                float(limit(signal, np.array([values[asset]]), *earlier.get(asset, before))[0]),
            )


def in_parts(
    history: History, column: str, assets: Sequence[str], start: int, end: int
) -> Iterator[tuple[Sequence[str], Track]]:
    together = max(1, int(MOST_VALUES / max(1, history.rate(column, start, end) * (end - start))))
    for offset in range(0, len(assets), together):
        some = assets[offset : offset + together]
        yield some, history.tracks(some, [column], start, end)[0]


def earlier_moves(
    history: History, column: str, assets: Sequence[str], before: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The steps and pauses of each asset's signal when it was last seen to move, for those that it was."""
    found: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    oldest = (history.span(assets, [column]) or (before, 0))[0] if assets else before
    starts = [max((before // DAY + 1 - 2**n) * DAY - LIVELY, oldest) for n in range(PROBES)]
    for start in dict.fromkeys(starts) if oldest < before else ():
        seen = history.remembered((column, start))
        if wanted := [asset for asset in assets if asset not in found and asset not in seen]:
            [track] = history.tracks(wanted, [column], start, start + LIVELY)
            for number, asset in enumerate(wanted):
                time, values = _own(track, 0, number)
                moves = _moves(values)
                seen[asset] = (
                    _last_moves(time, values, moves, np.array([len(moves) - 1])) if len(moves) > 1 else None
                )
        found = {asset: seen[asset] for asset in assets if seen.get(asset)} | found
    return found


def frozen_samples(
    history: History,
    group: Group,
    assets: Sequence[str],
    track: Track,
    columns: Sequence[str],
    period: tuple[int, int],
    hindsight: bool,
) -> np.ndarray | None:
    """Which values of a track are frozen: once that was known, or with `hindsight` from the start of their run."""
    signal, (start, end) = history.signal(columns[0]), period
    least = shortest_limit(group, signal)
    fixed = np.isfinite(fixed_limit(signal, group.frozen_after.get(signal.name)))
    frozen = None
    for row, suspects in enumerate(_suspects(track, len(assets), int(least), None if fixed else signal)):
        found = {
            n: standstills(signal, *_own(track, row, n), least) for n in np.flatnonzero(suspects).tolist()
        }
        if not fixed and (unsure := [n for n, runs in found.items() if _needs_more(runs, least, hindsight)]):
            names = [assets[number] for number in unsure]
            wider = stored_standstills(history, columns[row], names, start, end + LONGEST * hindsight, least)
            found |= zip(unsure, wider, strict=True)
        for number, runs in found.items():
            allowed = np.full(len(runs.start), least) if fixed else runs.limit
            for run in np.flatnonzero(runs.end - runs.start > allowed):
                first = runs.start[run] + (0 if hindsight else int(allowed[run]) + 1)
                frozen = np.zeros(track.values.shape, bool) if frozen is None else frozen
                frozen[
                    row,
                    slice(*np.searchsorted(track.key, keys(number, np.array([first, runs.end[run] + 1])))),
                ] = True
    return frozen


def _needs_more(runs: Standstills, least: float, hindsight: bool) -> bool:
    """Whether a long run began too near the start of the samples to be judged, or may go on after their end."""
    long = runs.end - runs.start > least
    return bool((long & ~runs.settled).any() or (hindsight and long[-1:].any()))


def _own(track: Track, row: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    """One asset's times and values, without reports of whole days."""
    own = slice(*np.searchsorted(track.key, [number * STRIDE, (number + 1) * STRIDE]))
    instants = track.lag[own] < SHORTEST_DAY
    return track.key[own][instants] % STRIDE, track.values[row, own][instants]


def _suspects(track: Track, assets: int, least: int, may_rest: Signal | None) -> np.ndarray:
    """Columns x assets: where nine looks within `least` saw one value. It spares healthy signals a closer look."""
    bounds = np.searchsorted(track.key, keys(np.arange(assets + 1), 0))
    present = np.diff(bounds) > 1
    suspects = np.tile(present, (len(track.values), 1))
    if not present.any() or least < 9:
        return suspects
    first, last = (track.key[places[present]] % STRIDE for places in (bounds[:-1], bounds[1:] - 1))
    if (last.max() - first.min()) // (least // 9) * assets > len(track):
        return suspects
    looks = np.arange(first.min(), last.max() + 1, least // 9)
    if len(looks) < 9:
        return np.zeros_like(suspects)
    places = track.holds(keys(np.arange(assets)[:, None], looks))[0]
    seen = track.values.take(places, axis=1)
    later = seen[..., 1:].copy()
    gaps = np.diff(places) == 0  # no sample came between two looks, so the next one tells
    later[:, gaps] = track.values.take(places[:, 1:][gaps] + 1, axis=1, mode="clip")
    moved = np.abs(later - seen[..., :-1]) > 0
    if may_rest:
        moved |= _at_rest(may_rest, seen[..., 1:])
    for apart in (1, 2, 4):  # in the end: at any of eight looks in a row
        moved = moved[..., apart:] | moved[..., :-apart]
    return np.asarray(suspects & ~moved.all(axis=2))
