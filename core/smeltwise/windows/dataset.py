"""A dataset that is read from a site's history, in chunks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from smeltwise.api.batch import Batch, runs_of
from smeltwise.api.dataset import Dataset, Rows
from smeltwise.api.declarations import Agg, Input, Label
from smeltwise.base.progress import progress
from smeltwise.base.times import DAY, HOUR, Grid, seconds, to_datetime64, to_seconds
from smeltwise.config.groups import Group
from smeltwise.storage.history.store import History
from smeltwise.windows.batches import Windows, joined
from smeltwise.windows.chunks import chunk_size, look_back, moment_cuts
from smeltwise.windows.samples import StoredSamples
from smeltwise.windows.series import Series

if TYPE_CHECKING:
    import pandas as pd


def _grouped(places: np.ndarray, by: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(by, kind="stable")
    return np.split(places[order], np.flatnonzero(np.diff(by[order])) + 1)


def _joined_at(parts: Sequence[Batch], moments: np.ndarray) -> Batch:
    return joined([part.select(rows) for part in parts if (rows := np.isin(part.time, moments)).any()])


def _every(assets: Sequence[str], moments: np.ndarray) -> Rows:
    return Rows(np.repeat(assets, len(moments)), np.tile(moments, len(assets)))


def _picked(batch: Batch, wanted: np.ndarray) -> Batch:
    """The rows whose ascending `index` is among `wanted`, with their places in that as their index."""
    found = np.flatnonzero(np.isin(wanted, batch.index))
    return replace(batch.select(np.searchsorted(batch.index, wanted[found])), index=found)


class StoredDataset(Dataset):
    def __init__(
        self,
        history: History,
        groups: Sequence[Group],
        inputs: Sequence[Input],
        every: str,
        start: int,
        end: int,
        assets: Sequence[str] | None = None,
    ) -> None:
        self._history, self._groups, self._inputs, self._every = history, groups, inputs, every
        self._start, self._end = start, end
        self._group_of = {asset: group for group in groups for asset in group.assets}
        self.assets: tuple[str, ...] = tuple(self._group_of if assets is None else map(str, assets))
        self.start, self.end = np.datetime64(start, "s"), np.datetime64(end, "s")
        self.zone = history.zone
        self._series: dict[tuple[str, int, Agg], Series] = {}

    def group(self, asset: str) -> str:
        return self._group_of[asset].name

    def properties(self, asset: str) -> Mapping[str, Any]:
        return self._group_of[asset].properties

    def has(self, signal: str) -> bool:
        return any(name.partition("[")[0] == signal for name in self._history.columns(self._start, self._end))

    def between(self, start: Any = None, end: Any = None) -> "StoredDataset":
        first = self._start if start is None else max(self._start, int(to_seconds(start)))
        last = self._end if end is None else min(self._end, int(to_seconds(end)))
        return StoredDataset(
            self._history, self._groups, self._inputs, self._every, first, max(first, last), self.assets
        )

    def only(self, assets: Sequence[str]) -> "StoredDataset":
        return StoredDataset(
            self._history, self._groups, self._inputs, self._every, self._start, self._end, assets
        )

    def split(self, share: float) -> "tuple[StoredDataset, StoredDataset]":
        cut = Grid(seconds(self._every), self.zone).floor(
            self._start + round(share * (self._end - self._start))
        )
        return self.between(end=cut), self.between(start=cut)

    def schedule(self, every: str | None = None) -> Rows:
        return _every(
            self.assets, Grid(seconds(every or self._every), self.zone).between(self._start, self._end)
        )

    def batches(self, rows: Rows | None = None, inputs: Sequence[Input] | None = None) -> Iterator[Batch]:
        rows = self.schedule() if rows is None else rows
        if inputs is None:
            inputs = [replace(window, peers=window.peers is True) for window in self._inputs]
        yield from (self._batches_with_peers if any(window.peers for window in inputs) else self._cut)(
            rows, inputs
        )

    def _batches_with_peers(self, rows: Rows, inputs: Sequence[Input]) -> Iterator[Batch]:
        """Each batch has all rows of some moments. Of the rest of the group, it reads what peers show or need."""
        needed = [window for window in inputs if window.peers or not window.optional]
        with progress("Reading windows", len(rows)) as advance:
            for group, mine, number in self._by_group(rows):
                mine = mine[np.argsort(rows.time[mine], kind="stable")]
                for cuts in moment_cuts(self._history, group, inputs, rows.time[mine]):
                    places = np.sort(mine[cuts[0].start : cuts[-1].stop])
                    moments, moment = np.unique(rows.time[places], return_inverse=True)
                    line = _every(group.assets, moments)
                    peers = [part.peers for part in self._uncut(line, needed) if part.peers]
                    if all(window.peers for window in inputs):
                        own = [_picked(part, number[places] * len(moments) + moment) for part in peers]
                    else:
                        own = [replace(part, peers=None) for part in self._uncut(rows[places], inputs)]
                    fit = np.concatenate([moments[:0], *(np.unique(part.time) for part in own)])
                    for cut in cuts:
                        times = np.intersect1d(rows.time[mine[cut]], fit)
                        if len(times):
                            batch = _joined_at(own, times)
                            yield replace(batch, index=places[batch.index], peers=_joined_at(peers, times))
                        advance(cut.stop - cut.start)

    def _uncut(self, rows: Rows, inputs: Sequence[Input]) -> Iterator[Batch]:
        """Each chunk's fit rows in one batch, which is small as long as its windows overlap and are not cut."""
        for places, windows in self.windows(rows, inputs):
            batch = windows.batch()
            index = places[batch.index]
            yield replace(batch, index=index, peers=batch.peers and replace(batch.peers, index=index))

    def _cut(self, rows: Rows, inputs: Sequence[Input]) -> Iterator[Batch]:
        for places, windows in self.windows(rows, inputs):
            for batch in windows.batches():
                yield replace(batch, index=places[batch.index])

    def _by_group(self, rows: Rows) -> Iterator[tuple[Group, np.ndarray, np.ndarray]]:
        """Each group that has rows within the period: their places, and every row's number among its assets."""
        first, run = runs_of(rows.assets)  # sorting texts is slow, and most rows come by asset
        names, codes = np.unique(rows.assets[first], return_inverse=True)
        codes = codes if run is None else codes[run]
        for group in self._groups:
            numbers = {asset: number for number, asset in enumerate(group.assets)}
            number = np.array([numbers.get(name, -1) for name in names], np.int64)[codes]
            if len(mine := np.flatnonzero((number >= 0) & (rows.time <= self.end))):
                yield group, mine, number

    def causes(self, rows: Rows, inputs: Sequence[Input] | None = None) -> np.ndarray:
        causes = np.full(len(rows), "outside the period", object)
        for places, windows in self.windows(rows, self._inputs if inputs is None else inputs):
            causes[places] = windows.causes
        return causes

    def samples(self, signal: str) -> "pd.DataFrame":
        import pandas as pd

        frames = []
        for asset, index, time, _, value in self._samples(signal):
            frames.append(
                pd.DataFrame({"asset": asset, "time": to_datetime64(time), "index": index, "value": value})
            )
        none = pd.DataFrame(
            {"asset": np.empty(0, str), "time": to_datetime64([]), "index": 0, "value": np.empty(0)}
        )
        table = pd.concat(frames) if frames else none
        return table.sort_values(["asset", "time", "index"], ignore_index=True)

    def series(self, signal: str, asset: str, every: str, agg: Agg = "last") -> tuple[np.ndarray, np.ndarray]:
        grid, about = Grid(seconds(every), self.zone), self._history.require(signal)
        first, last = int(grid.index(self._start)) + 1, int(grid.index(self._end))
        if (key := (signal, grid.step, agg)) not in self._series:
            self._series[key] = Series(
                self._history, self._group_of, self.assets, about, agg, grid, first, last
            )
        values = self._series[key].of(asset)
        return grid.point(np.arange(first, last + 1)).view("datetime64[s]"), values if about.per else values[
            0
        ]

    def labels(self, label: Label) -> tuple[Rows, np.ndarray]:
        signal, ahead = self._history.require(label.signal), seconds(label.ahead)
        grid = Grid(seconds(self._every), self.zone)
        width = max(len(group.columns(signal)) for group in self._groups) if self._groups else 1
        found: dict[str, list[tuple[int, np.ndarray, np.ndarray]]] = {}
        for assets, index, _, measured, value in self._samples(label.signal):
            if signal.pace == "fast":
                moments = grid.after(measured - ahead - 1)
                near = moments + ahead - measured <= min(
                    seconds(signal.max_age), ahead - 1 if ahead else grid.step
                )
            else:  # days of 23 or 25 hours must not shift a daily row
                moments = grid.floor(measured - ahead + (2 * HOUR if ahead and grid.step >= DAY else 0))
                near = np.ones(len(moments), bool)
            near &= (moments >= self._start) & (moments < self._end)
            for asset in np.unique(assets[near]).tolist():
                mine = np.flatnonzero(near & (assets == asset))
                mine = mine[np.append(np.diff(moments[mine]) != 0, True)]  # the last sample for each moment
                found.setdefault(asset, []).append((max(index - 1, 0), moments[mine], value[mine]))
        rows, values = [], [np.empty((0, width))]
        for asset, columns in found.items():
            moments = np.unique(np.concatenate([moments for _, moments, _ in columns]))
            rows.append(Rows(asset, moments))
            values.append(np.full((len(moments), width), np.nan))
            for index, own, value in columns:
                values[-1][np.searchsorted(moments, own), index] = value
        joined = np.concatenate(values)
        return Rows.join(rows), joined if signal.per else joined[:, 0]

    def windows(self, rows: Rows, inputs: Sequence[Input]) -> Iterator[tuple[np.ndarray, Windows]]:
        """The rows in chunks that fit in memory: each chunk's places in `rows`, and its windows."""
        time = to_seconds(rows.time)
        with progress("Reading windows", len(rows)) as advance:
            for group, mine, number in self._by_group(rows):
                first, last = int(time[mine].min()), int(time[mine].max())
                spans = look_back(self._history, group, inputs)
                together, length = chunk_size(self._history, group, inputs, spans, first, last)
                for period in _grouped(mine, (time[mine] - first) // length):
                    chunks = _grouped(period, number[period] // together)
                    history = self._history.in_turn() if len(chunks) > 1 else self._history
                    for places in chunks:
                        present = np.bincount(number[places]) > 0
                        samples = StoredSamples(
                            history, group, [group.assets[i] for i in np.flatnonzero(present)]
                        )
                        samples.expect(spans, time[places])
                        yield (
                            places,
                            Windows(samples, inputs, present.cumsum()[number[places]] - 1, time[places]),
                        )
                        advance(len(places))

    def _samples(self, name: str) -> Iterator[tuple[np.ndarray, int, np.ndarray, np.ndarray, np.ndarray]]:
        """In chunks, for each index: assets, the index, times, when measured (a whole day at its end), and values."""
        signal = self._history.require(name)
        for group in self._groups:
            assets = [asset for asset in self.assets if self._group_of[asset] is group]
            for first in range(
                0, len(assets), together := 1 if signal.pace == "fast" else max(1, len(assets))
            ):
                some, index = assets[first : first + together], 0
                for track in StoredSamples(self._history, group, some).tracks(name, self._start, self._end):
                    inside = (track.time >= self._start) & (track.time < self._end)
                    for values in track.values:
                        index += 1
                        if (good := inside & np.isfinite(values)).any():
                            measured = track.known[good] - seconds(signal.delay)
                            owners = np.array(some)[track.asset[good]]
                            yield owners, index if signal.per else 0, track.time[good], measured, values[good]
