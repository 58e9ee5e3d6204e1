"""Cuts windows for rows of (asset, moment), and holds back the rows that are not fit for an advisor."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smeltwise.api.batch import Batch, Window
from smeltwise.api.declarations import Input
from smeltwise.api.signals import Signal
from smeltwise.base.times import DAY, Grid, seconds, to_datetime64
from smeltwise.storage.history.tracks import keys, max_age
from smeltwise.windows.bins import last_samples
from smeltwise.windows.samples import Samples
from smeltwise.windows.state import operating_state, state_causes

BATCH_VALUES = 8_000_000
BATCH_ROWS = 50_000


def span_of(window: Input, signal: Signal) -> int:
    """How many seconds an input goes back."""
    if window.span:
        return seconds(window.span)
    return window.length * max_age(signal) if signal.pace == "fast" else 365 * DAY


def reach_of(inputs: Sequence[Input], signals: Mapping[str, Signal]) -> int:
    return max((span_of(window, signals[window.signal]) for window in inputs), default=0)


def joined(parts: Sequence[Batch]) -> Batch:
    """One batch of several with the same windows, in the order of their `index`."""
    order = np.argsort(index := np.concatenate([part.index for part in parts]))

    def whole(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate(list(arrays)).take(order, axis=0)

    windows = {}
    for name, window in parts[0].windows.items():
        absent = all(part.windows[name].distinct is None for part in parts)
        values = None if absent else whole(part[name] for part in parts)
        windows[name] = Window(
            window.shape, values, whole(part.windows[name].time for part in parts), window.step
        )
    assets, time = whole(part.assets for part in parts), whole(part.time for part in parts)
    return replace(parts[0], assets=assets, time=time, windows=windows, index=index[order])


@dataclass(frozen=True)
class _Places:
    """For bins of one length: the number of each row's newest bin, counted from `first`, and its end."""

    first: int
    last: int
    offset: np.ndarray
    end: np.ndarray

    @classmethod
    def of(cls, grid: Grid, moments: np.ndarray) -> "_Places":
        index = grid.index(moments)
        first = int(index.min())
        return cls(first, int(index.max()), index - first, to_datetime64(grid.point(index)))


class Windows:
    """The windows of some rows. `asset` numbers each row's asset among those of `samples`.

    The assets in `released` count as normal and undisturbed, as they have become so since the moment.
    """

    def __init__(
        self,
        samples: Samples,
        inputs: Sequence[Input],
        asset: np.ndarray,
        moments: np.ndarray,
        released: Sequence[str] = (),
    ) -> None:
        self._samples, self._inputs, self._asset, self._moments = samples, inputs, asset, moments
        self._now = samples.readings(keys(asset, moments), int(moments.min()), int(moments.max()))
        self.state, self.disturbed = operating_state(samples, asset, moments, self._now)
        self.released: list[str] = []  # those for which that made a difference
        if len(released):
            names = np.array(samples.assets)[asset]
            rows = np.isin(names, released) & ((self.state != 0) | self.disturbed)
            self.state, self.disturbed = self.state * ~rows, self.disturbed & ~rows
            self.released = names[rows].tolist()
        binned = [window for window in inputs if not window.last]
        self._places = {
            step: _Places.of(Grid(step, samples.zone), moments) for step in {w.step for w in binned}
        }
        self._bins = {window.key: self._bin(window) for window in binned}
        self.causes = state_causes(samples.group, self.state, self.disturbed)  # why each is unavailable
        self._fit = (self.state == 0) & ~self.disturbed
        for window in inputs:
            if not window.optional:
                self._require(window)

    def batch(self) -> Batch:
        """All the rows that are fit, in one batch. They are each other's peers."""
        shared = [window.key for window in self._inputs if window.peers]
        return self.cut(np.flatnonzero(self._fit), self._inputs).with_peers(shared)

    def batches(self) -> Iterator[Batch]:
        """The same in batches of bounded size, with no peers."""
        rows, inputs = np.flatnonzero(self._fit), self._inputs
        values = sum(int(np.prod(self._shape(window))) for window in inputs)
        size = min(BATCH_ROWS, max(1, BATCH_VALUES // max(values, 1)))
        return (self.cut(rows[first : first + size], inputs) for first in range(0, len(rows), size))

    def _shape(self, window: Input) -> tuple[int, ...]:
        signal = self._samples.signals[window.signal]
        return (len(self._samples.group.columns(signal)), window.length) if signal.per else (window.length,)

    def _bin(self, window: Input) -> np.ndarray | None:
        """Columns x assets x bins, over the period of all the rows."""
        grid, places = Grid(window.step, self._samples.zone), self._places[window.step]
        return self._samples.bins(
            window.signal, grid, places.first - window.length + 1, places.last, window.agg
        )

    def _last(self, window: Input, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Values and times, each rows x columns x count."""
        span = span_of(window, self._samples.signals[window.signal])
        at = keys(self._asset[rows], self._moments[rows])
        tracks = self._samples.tracks(
            window.signal, int(self._moments.min()) - span, int(self._moments.max())
        )
        found = [last_samples(track, at, count, span) for track in tracks]
        values = np.concatenate([values for values, _ in found])
        times = np.concatenate([np.broadcast_to(times, values.shape) for values, times in found])
        return np.ascontiguousarray(values.swapaxes(0, 1)), times.swapaxes(0, 1)

    def _require(self, window: Input) -> None:
        signal = self._samples.signals[window.signal]
        if not self._samples.group.columns(signal):
            self._hold_back(self._fit, f"{signal.name} needs `{signal.per}` in the group's properties")
        elif window.last:
            values, _ = self._last(window, np.arange(len(self._asset)), window.length)
            self._hold_back(np.isnan(values).all(axis=(1, 2)), f"no sample of {signal.name}")
        else:
            good, offset = np.zeros(len(self._asset)), self._places[window.step].offset
            if (bins := self._bins[window.key]) is not None:
                running = np.pad(np.isfinite(bins).sum(axis=0).cumsum(axis=1), ((0, 0), (1, 0)))
                good = (running[:, window.length :] - running[:, : -window.length])[self._asset, offset]
            self._hold_back(good == 0, f"no data for {signal.name}")
            if window.fresh:
                stale = np.isnan(self._now[signal.name].T).reshape(-1, len(self._asset)).all(axis=0)
                self._hold_back(stale, f"{signal.name} is bad or too old")
            needed = window.min_good * np.prod(self._shape(window)) - 1e-9
            self._hold_back(good < needed, f"too little good {signal.name} in the last {window.span}")

    def _hold_back(self, rows: np.ndarray, cause: str) -> None:
        self.causes[rows & self._fit] = cause
        self._fit = self._fit & ~rows

    def cut(self, rows: np.ndarray, inputs: Sequence[Input]) -> Batch:
        """The batch of some rows, fit or not."""
        windows, asset = {}, self._asset[rows]
        places = {step: (own.offset[rows], own.end[rows]) for step, own in self._places.items()}
        for window in inputs:
            shape = self._shape(window)
            if window.last:
                values, times = self._last(window, rows, window.length)
                windows[window.key] = Window(
                    shape, values.reshape(len(rows), *shape), times.reshape(len(rows), *shape)
                )
                continue
            bins, own, (offset, end) = self._bins[window.key], self._places[window.step], places[window.step]
            starts = asset * (own.last - own.first + window.length) + offset
            windows[window.key] = (
                Window(shape, None, end, window.step, starts)
                if bins is None or not bins.size
                else Window.of_bins(bins.reshape(*shape[:-1], -1), window.length, starts, end, window.step)
            )
        group = self._samples.group
        assets = np.array(self._samples.assets)[asset]
        return Batch(assets, to_datetime64(self._moments[rows]), group.properties, group.name, windows, rows)
