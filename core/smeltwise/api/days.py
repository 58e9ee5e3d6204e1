"""Samples cut into local days, for daily figures. Each result is assets x days."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

from smeltwise.api.tracks import Track, keys
from smeltwise.base.times import DAY

SHORTEST_DAY = DAY - 7200
Result = TypeVar("Result")


class DaySamples:
    """One signal's samples, each with its `value`, its `weight` (the seconds for which it held) and its `cell`."""

    def __init__(self, track: Track, assets: int, edges: np.ndarray, longest: int | None = None) -> None:
        self._whole, self._edges = track, edges
        self.track = track.between(assets, edges[0], edges[-1] - 1)
        self.value, self.shape = self.track.values[0].astype(np.float64), (assets, len(edges) - 1)
        key, ends = self.track.key, keys(np.arange(assets)[:, None], edges[1:]).ravel()
        after = np.searchsorted(key, ends)
        sizes = np.diff(after, prepend=0)
        self.cell = np.repeat(np.arange(len(ends)), sizes)
        self._filled = np.flatnonzero(sizes)
        self._firsts, lasts = (after - sizes)[self._filled], after[self._filled] - 1
        self.weight = held = np.empty(len(key), np.int64)
        np.subtract(key[1:], key[:-1], out=held[:-1])
        held[lasts] = ends[self._filled] - key[lasts]
        np.minimum(held, self.track.life if longest is None else longest, out=held)
        # A report of a whole day is no reading of the next.
        held[~np.isfinite(self.value) | (self.track.lag >= SHORTEST_DAY)] = 0
        self.seconds = self.count(held)

    def count(self, amounts: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The sum of an amount for each sample, or for each of `which`."""
        sums = np.zeros(self.shape)
        if isinstance(which, slice) and which == slice(None):
            sums.flat[self._filled] = np.add.reduceat(amounts, self._firsts, dtype=np.float64)
        else:
            sums.flat[:] = np.bincount(self.cell[which], amounts, sums.size)
        return sums

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """The integral of a value for each sample, over seconds."""
        return self.count((values if np.isfinite(values).all() else np.nan_to_num(values)) * self.weight)

    def if_seen(self, figures: np.ndarray) -> np.ndarray:
        """With NaN for the days that have no good sample."""
        return np.where(self.seconds > 0, figures, np.nan)

    def coverage(self) -> np.ndarray:
        """The share of the day that has good samples."""
        return self.if_seen(self.seconds / np.diff(self._edges))

    def mean(self, least: float = 0) -> np.ndarray:
        """The mean over time, for the days with a coverage above `least`."""
        return np.where(self.coverage() > least, self.total(self.value) / np.maximum(self.seconds, 1), np.nan)

    def reported(self) -> np.ndarray:
        """The value that a daily report gave for the whole day."""
        reports = self._whole.take(np.flatnonzero(self._whole.lag >= SHORTEST_DAY))
        return np.asarray(reports.at(keys(np.arange(self.shape[0])[:, None], self._edges[1:]))[0])


class Days:
    """Some days of some assets. `days[signal]` is its `DaySamples`; `days.track(signal)` reaches beyond them."""

    def __init__(
        self,
        properties: Mapping[str, Any],
        assets: int,
        edges: np.ndarray,
        read: Callable[[str], Track],
        given: Callable[[str], Track] | None = None,
    ) -> None:
        self.given = given or read  # as `track`, with only the plant's own samples and none that are derived
        self.properties, self.edges, self.track, self._assets = properties, edges, cache(read), assets
        self._cut: dict[str, DaySamples] = {}
        self._results: dict[Callable[[Days], Any], Any] = {}

    def once(self, function: "Callable[[Days], Result]") -> Result:
        """`function` of these days, for work that several figures share."""
        if function not in self._results:
            if (result := function(self)) is self:  # kept, it would hold the samples in a reference cycle
                return result
            self._results[function] = result
        return cast(Result, self._results[function])

    def with_track(self, signal: str, track: Track) -> "Days":
        """The same days with other samples of one signal."""
        read = self.track
        return Days(
            self.properties,
            self._assets,
            self.edges,
            lambda name: track if name == signal else read(name),
            self.given,
        )

    def __getitem__(self, signal: str) -> DaySamples:
        if signal not in self._cut:
            self._cut[signal] = DaySamples(self.track(signal), self._assets, self.edges)
        return self._cut[signal]
