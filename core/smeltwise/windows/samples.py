"""Where windows get their samples, and the signals that are derived from others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smeltwise.api.declarations import Agg
from smeltwise.api.rules import Readings
from smeltwise.api.signals import Signal, split_column
from smeltwise.base.times import Grid
from smeltwise.config.groups import Group
from smeltwise.storage.history.parts import piece_of
from smeltwise.storage.history.store import History
from smeltwise.storage.history.tracks import (
    STRIDE,
    Piece,
    Track,
    assemble,
    empty,
    keys,
    max_age,
    merge,
    reach,
)
from smeltwise.storage.history.writer import normalised
from smeltwise.windows.bins import resample
from smeltwise.windows.frozen import frozen_samples, shortest_limit
from smeltwise.windows.quality import Judged, judge

# Gives the keys, from `start` to `end`, of the samples at which something held.
Condition = Callable[["Samples", int, int], np.ndarray]
SPARE = 900  # seconds; a derived signal reads its sources from a little earlier


def singly(tracks: list[Track]) -> list[Track]:
    """A track for each column."""
    return [replace(track, values=column[None]) for track in tracks for column in track.values]


class Samples(ABC):
    """The samples of some assets of one group. All but `given` read them judged, with NaN for what is bad."""

    hindsight = False  # whether what became known later counts, as in a report

    def __init__(
        self, group: Group, assets: Sequence[str], signals: Mapping[str, Signal], zone: ZoneInfo
    ) -> None:
        self.group, self.assets, self.signals, self.zone = group, assets, signals, zone

    @abstractmethod
    def given(self, signal: Signal, start: int, end: int) -> list[Track]:
        """At least the samples that are in force at some time from `start` to `end`."""

    def columns(self, signal: Signal) -> list[str]:
        return self.group.columns(signal)

    def watched(self, signal: Signal, start: int, end: int) -> list[tuple[Track, np.ndarray | None]]:
        """As `given`, each with which of its values are frozen. A tag's own watch has done that for live ones."""
        return [(track, None) for track in self.given(signal, start, end)]

    def from_the_plant(self, signal: Signal, track: Track) -> np.ndarray:
        """Which samples of a slow signal's track are no derived figures."""
        return np.ones(len(track), bool)

    def judged(self, name: str, start: int, end: int) -> list[Judged]:
        return judge(self, self.signals[name], start, end)

    def good(self, name: str, start: int, end: int) -> list[Track]:
        return [judged.track for judged in self.judged(name, start, end)]

    def tracks(self, name: str, start: int, end: int) -> list[Track]:
        """As `good`, with derived samples wherever the plant gives none of its own."""
        signal = self.signals[name]
        if not self.columns(signal):
            return [empty(0)]
        rule = self.group.asset_kind.derivation(name)
        if rule is None or not self.group.properties.keys() >= set(rule.needs):
            return self.good(name, start, end)
        start -= reach(signal)
        given, sources = self.good(name, start, end), self.tracks(rule.sources[0], start - rule.memory, end)
        if not any(map(len, sources)):
            return given
        tracks = []
        for index, (own, first) in enumerate(zip(singly(given), singly(sources), strict=True)):
            first = first.take(np.flatnonzero(~own.holds(first.key)[1])) if len(own) else first
            known = {rule.sources[0]: first.values[0]}
            values = rule.compute(self.readings(first.key, start, end, known, index if signal.per else None))
            made = Track.of(first.key, np.asarray(values, np.float32)[None], first.lag, max_age(signal))
            tracks.append(merge([made, own]))
        return tracks

    def readings(
        self,
        at: np.ndarray,
        start: int,
        end: int,
        known: Mapping[str, np.ndarray] | None = None,
        index: int | None = None,
    ) -> Readings:
        """The values in force at some keys from `start` to `end`, read when a kind's rule asks for them.

        With `index`, from 0, a signal that has indices gives only that one.
        """

        def read(name: str, rows: np.ndarray) -> np.ndarray:
            values = [track.at(rows) for track in self.tracks(name, start, end)]
            if not self.signals[name].per:
                return np.asarray(values[0][0])
            return np.concatenate(values).T if index is None else np.concatenate(values)[index]

        return Readings(self.group.properties, at, read, known)

    def at(self, name: str, asset: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The values in force: columns x rows."""
        tracks = self.tracks(name, int(moments.min()), int(moments.max()))
        return np.concatenate([track.at(keys(asset, moments)) for track in tracks])

    def bins(self, name: str, grid: Grid, first: int, last: int, agg: Agg) -> np.ndarray | None:
        """The bins that end at the grid's points `first` to `last`: columns x assets x bins. None if no samples."""
        edges = grid.point(np.arange(first - 1, last + 1))
        tracks = self.tracks(name, int(edges[0]), int(edges[-1]))
        if agg != "sum" and not any(map(len, tracks)):
            return None
        return np.concatenate([resample(track, len(self.assets), edges, agg) for track in tracks])

    def since(self, condition: Condition, span: int, asset: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Whether a condition held at any sample within `span` before each row."""
        marks = np.append(-STRIDE, condition(self, int(moments.min()) - span, int(moments.max())))
        at = keys(asset, moments)
        return np.asarray(at - marks[np.searchsorted(marks, at, side="right") - 1] <= span)


class StoredSamples(Samples):
    """Reads the history, and keeps what it has read; make one for each chunk of work."""

    def __init__(
        self, history: History, group: Group, assets: Sequence[str], hindsight: bool = False, column: str = ""
    ) -> None:
        """With `column`, only that index of its signal is read."""
        super().__init__(group, assets, history.signals, history.zone)
        self._history, self.hindsight, self._column = history, hindsight, column
        self._read: dict[str, tuple[int, int, list[Track]]] = {}
        self._judged: dict[str, tuple[int, int, list[Judged]]] = {}
        self._expected: dict[str, tuple[int, int]] = {}

    def expect(self, spans: Mapping[str, int], moments: np.ndarray) -> None:
        """Told how far back from some moments each signal will be asked for, it reads that in one go."""
        first, last = int(moments.min()), int(moments.max())
        self._expected = {name: (first - span - SPARE, last) for name, span in spans.items()}

    def columns(self, signal: Signal) -> list[str]:
        return [self._column] if split_column(self._column)[0] == signal.name else super().columns(signal)

    def given(self, signal: Signal, start: int, end: int) -> list[Track]:
        first, last, tracks = self._read.get(signal.name, (start, end, None))
        if tracks is None or start < first or end > last:
            first, last = min(first, start), max(last, end)
            signals = [signal, *self._companions(signal, first, last)]
            for other in signals[1:]:
                low, high = self._expected[other.name]
                least = shortest_limit(self.group, other)
                first, last = min(first, low - (0 if np.isinf(least) else int(least) + 1)), max(last, high)
            found = self._history.in_force(self.assets, list(map(self.columns, signals)), first, last)
            self._read |= {each.name: (first, last, own) for each, own in zip(signals, found, strict=True)}
        return self._read[signal.name][2]

    def _companions(self, signal: Signal, start: int, end: int) -> list[Signal]:
        """The expected signals to read along with one. They mostly share their rows, which cost more than a column."""

        def dense(other: Signal) -> bool:
            if other.delay != signal.delay or not (columns := self.columns(other)):
                return False
            return other.pace == "fast" or (
                other.pace == "held" and self._history.is_dense(columns[0], start)
            )

        waiting = [self.signals[name] for name in self._expected if name not in (signal.name, *self._read)]
        if not waiting or signal.per or not dense(signal):
            return []
        lows = {other: self._expected[other.name][0] for other in filter(dense, waiting)}
        # A signal with many columns is not read from much earlier than it is needed.
        latest = min([start, *lows.values()]) + (end - start) / 4
        return [other for other, low in lows.items() if not other.per or low <= latest]

    def watched(self, signal: Signal, start: int, end: int) -> list[tuple[Track, np.ndarray | None]]:
        if np.isinf(least := shortest_limit(self.group, signal)):
            return super().watched(signal, start, end)
        columns, found = self.columns(signal), []
        for track in self.given(signal, start - int(least) - 1, end + (int(least) + 1) * self.hindsight):
            own, columns = columns[: len(track.values)], columns[len(track.values) :]
            period = start - reach(signal), end
            found.append(
                (
                    track,
                    frozen_samples(
                        self._history, self.group, self.assets, track, own, period, self.hindsight
                    ),
                )
            )
        return found

    def from_the_plant(self, signal: Signal, track: Track) -> np.ndarray:
        period = int(track.known.min()), int(track.known.max())
        return np.isin(track.key, self._history.as_given().tracks(self.assets, [signal.name], *period)[0].key)

    def judged(self, name: str, start: int, end: int) -> list[Judged]:
        first, last, judged = self._judged.get(name, (start, end, None))
        if judged is None or start < first or end > last:
            # A little more than is asked for: the next window may reach further back, and all would be read again.
            low, high = self._expected.get(name, (start - min((end - start) // 4, 4 * 3600), end))
            first, last = min(first, start, low), max(last, end, high)
            judged = super().judged(name, first, last)
            self._judged[name] = first, last, judged
        return judged


class MemorySamples(Samples):
    """Samples that are handed in as they come."""

    def __init__(self, group: Group, signals: Mapping[str, Signal], zone: ZoneInfo) -> None:
        super().__init__(group, group.assets, signals, zone)
        self._tracks: dict[str, Track] = {}
        self._waiting: dict[str, list[Piece]] = {}

    def add(self, table: pa.Table, whole_days: bool = False) -> None:
        """Rows in the plain form; those of other groups are left out."""
        table = normalised(table)
        asset = pc.index_in(table["asset"], pa.array(self.assets)).fill_null(-1).to_numpy()
        piece = piece_of(table, asset, whole_days)
        for name in piece.values:
            self._waiting.setdefault(name, []).append(piece)

    def given(self, signal: Signal, start: int, end: int) -> list[Track]:
        tracks = []
        for name in self.group.columns(signal):
            track = self._tracks.get(name, empty(1))
            if pieces := self._waiting.pop(name, None):
                track = self._tracks[name] = merge([track, *assemble(signal, [name], pieces, self.zone)])
            tracks.append(track.between(len(self.assets), max(start - reach(signal), 0), end))
        return tracks
