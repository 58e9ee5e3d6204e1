"""Makes tracks of stored rows: when each sample became known, and for how long it stays in force."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from zoneinfo import ZoneInfo

import numpy as np

from smeltwise.api.signals import Signal
from smeltwise.api.tracks import STRIDE, Track, empty, keys, merge
from smeltwise.base.times import DAY, HOUR, Grid, seconds

Stretches = list[tuple[int, slice]]  # each is the number of a piece, and some of its rows
Orders = dict[tuple[object, ...], tuple[Track, Stretches]]
LONG_STRETCH = 400  # rows


def max_age(signal: Signal) -> int:
    return min(seconds(signal.max_age), STRIDE // 8)


def reach(signal: Signal) -> int:
    """How long before a moment a sample can have become known and still be in force."""
    return max_age(signal) + (HOUR if signal.pace == "daily" else 0)


@dataclass(frozen=True)
class Piece:
    """Rows as they were stored or recorded."""

    asset: np.ndarray
    time: np.ndarray
    values: Mapping[str, np.ndarray]
    present: Mapping[str, np.ndarray]  # only for the columns that have empty cells
    whole_days: bool = False


def assemble(
    signal: Signal,
    columns: Sequence[str],
    pieces: Sequence[Piece],
    zone: ZoneInfo,
    orders: Orders | None = None,
) -> list[Track]:
    """Tracks that cover `columns` in order; neighbours that share their times share one. Later pieces win.

    Signals that are assembled from the same pieces can share `orders`, so that rows are sorted once for all.
    """
    pieces = [piece for piece in pieces if any(name in piece.values for name in columns)]
    if signal.pace != "daily":
        # At midnight a reading of that instant is newer than the report of the day before.
        pieces.sort(key=lambda piece: not piece.whole_days)
    orders, tracks = {} if orders is None else orders, []

    def cells(name: str) -> tuple[object, ...]:
        """The same for columns that have samples in the same rows."""
        own = (piece for piece in pieces if name in piece.values)
        return tuple(
            (id(p), np.packbits(p.present[name]).tobytes() if name in p.present else b"") for p in own
        )

    for rows, group in groupby(columns, cells):
        names = list(group)
        own = [piece for piece in pieces if names[0] in piece.values]
        if (key := (signal.pace == "daily" and signal.max_age, signal.delay, rows)) not in orders:
            starts = list(accumulate((len(piece.time) for piece in own), initial=0))
            numbered = (_numbered(signal, names[0], p, s, zone) for p, s in zip(own, starts, strict=False))
            order = merge([empty(1), *numbered])
            orders[key] = order, _stretches(order.values[0], starts)
        track = _filled(*orders[key], names, own)
        tracks.append(
            track if signal.pace == "daily" else Track.of(track.key, track.values, track.lag, max_age(signal))
        )
    return tracks


def _filled(track: Track, stretches: Stretches, columns: Sequence[str], pieces: Sequence[Piece]) -> Track:
    """The rows' numbers were put in order first, so that each column is moved only once."""
    if not len(track):
        return empty(len(columns))
    values, rows = np.empty((len(columns), len(track)), np.float32), track.values[0]
    for name, out in zip(columns, values, strict=True):
        if stretches:
            np.concatenate([pieces[number].values[name][own] for number, own in stretches], out=out)
        else:
            np.concatenate([piece.values[name] for piece in pieces]).take(rows, out=out, mode="clip")
    return replace(track, values=values)


def _stretches(rows: np.ndarray, starts: Sequence[int]) -> Stretches:
    """The rows as slices of the pieces that begin at `starts`, if they come in long stretches. Those copy faster."""
    firsts = np.append(0, 1 + np.flatnonzero(rows[1:] != rows[:-1] + 1))
    if len(firsts) * LONG_STRETCH > len(rows):
        return []
    found = []
    for low, count in zip(rows[firsts].tolist(), np.diff(firsts, append=len(rows)).tolist(), strict=True):
        number, high = bisect_right(starts, low) - 1, low + count
        while starts[number] < high:
            found.append((number, slice(max(low - starts[number], 0), high - starts[number])))
            number += 1
    return found


def _numbered(signal: Signal, column: str, piece: Piece, first: int, zone: ZoneInfo) -> Track:
    """A track whose values are the numbers of the piece's rows, counted from `first`."""
    rows = piece.present.get(column, slice(None))
    time = piece.time[rows]
    lag: np.ndarray | int = seconds(signal.delay)
    life: np.ndarray | int = max_age(signal)
    if piece.whole_days or signal.pace == "daily":
        days = Grid(DAY, zone)
        day = days.index(time)
        whole, end = days.point(day) == time, days.point(day + 1)
        lag = lag + np.where(whole, end - time, 0)
        if signal.pace == "daily":
            # A day's figure lapses just before the next is due, so that a missing day shows as a gap.
            life = life + np.where(whole, days.point(day + 2) - end - DAY - 1, 0)
    values = np.arange(first, first + len(piece.time))[None, rows]
    return Track.of(keys(piece.asset[rows], time + lag), values, lag, life)
