"""What an advisor is given, and what it gives back."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smeltwise.base.errors import SmeltwiseError, unknown

Result = TypeVar("Result")


@dataclass(frozen=True)
class Window:
    """One input for every row. Where the plant has none of the signal, only the shape is kept."""

    shape: tuple[int, ...]  # of one row
    distinct: np.ndarray | None
    # The last bin's end for each row; for `last=n` inputs, each sample's own time.
    time: np.ndarray
    step: int = 0
    # Each row's place in `distinct`. Rows of one asset share a window until its next bin is complete.
    which: np.ndarray | None = None
    bins: np.ndarray | None = None  # if given, `distinct` is a view of every window in them

    @classmethod
    def of_bins(
        cls, bins: np.ndarray, length: int, starts: np.ndarray, time: np.ndarray, step: int
    ) -> "Window":
        """Windows that begin at `starts` along the last axis. Where they overlap, they are cut only when needed."""
        every = np.moveaxis(sliding_window_view(bins, length, axis=-1), -2, 0)
        return cls(every.shape[1:], every, time, step, starts, bins)._smallest()

    @cached_property
    def values(self) -> np.ndarray | None:
        cut = self.cut()
        return (
            cut.distinct
            if cut.distinct is None or cut.which is None
            else cut.distinct.take(cut.which, axis=0)
        )

    def select(self, rows: Any) -> "Window":
        if self.which is not None:
            return Window(
                self.shape, self.distinct, self.time[rows], self.step, self.which[rows], self.bins
            )._smallest()
        return Window(
            self.shape, None if self.distinct is None else self.distinct[rows], self.time[rows], self.step
        )

    def cut(self) -> "Window":
        """The same, with only its own rows' windows in `distinct`."""
        if self.distinct is None or self.which is None:
            return self
        first, which = runs_of(self.which)
        distinct = np.ascontiguousarray(self.distinct[self.which[first]])
        return Window(self.shape, distinct, self.time, self.step, which)

    def _smallest(self) -> "Window":
        """A few rows must not keep a long period's bins in memory."""
        held = self.distinct if self.bins is None else self.bins
        return self if held is None or len(self.time) * math.prod(self.shape) > 2 * held.size else self.cut()

    def __reduce__(self) -> tuple[Any, ...]:
        cut = self.cut()
        return Window, (cut.shape, cut.distinct, cut.time, cut.step, cut.which)


def runs_of(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Of rows that repeat the one before in all keys: each run's first row, and each row's run (None if all differ)."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(starts), None if starts.all() else starts.cumsum() - 1


def _spread(result: Any, which: np.ndarray) -> Any:
    if isinstance(result, dict):
        return {name: _spread(part, which) for name, part in result.items()}
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(_spread(part, which) for part in result)
    return np.asarray(result).take(which, axis=0)


@dataclass(frozen=True, eq=False)
class Batch(Mapping[str, np.ndarray]):
    """Trailing windows for rows of one group; a row is one asset at one moment.

    `batch[name]` is float32, rows x time (rows x index x time for an indexed signal), oldest first, NaN where bad.
    """

    assets: np.ndarray
    time: np.ndarray  # datetime64[s], UTC
    properties: Mapping[str, Any]
    group: str = ""
    windows: Mapping[str, Window] = field(default_factory=dict, repr=False)
    # In training: each row's place among the rows that were asked for.
    index: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    # For inputs with `peers=True`: all the group's rows that reach `advise` at these moments, whichever were asked for.
    peers: "Batch | None" = field(default=None, repr=False)

    @property
    def rows(self) -> int:
        return len(self.assets)

    def __len__(self) -> int:
        """The number of rows, as for a data frame."""
        return self.rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.windows)

    def __contains__(self, name: object) -> bool:
        return name in self.windows

    def __getitem__(self, name: str) -> np.ndarray:
        values = self._window(name).values
        return self.part(name, slice(None)) if values is None else values

    def part(self, name: str, rows: Any) -> np.ndarray:
        """As `batch[name][rows]`, without cutting the other rows' windows. A few hundred rows fit in the cache."""
        window = self._window(name)
        if window.distinct is None:
            return np.full((len(self.time[rows]), *window.shape), np.nan, np.float32)
        return np.ascontiguousarray(window.distinct[rows if window.which is None else window.which[rows]])

    def has(self, name: str) -> bool:
        """False if the window is NaN in every row. A short cut only: a row's answer must not depend on it."""
        window = self._window(name)
        if window.distinct is None or not self.rows:
            return False
        first = window.distinct[0 if window.which is None else window.which[0]]
        return not (np.isnan(first).all() and np.isnan(np.asarray(window.cut().distinct)).all())

    def times(self, name: str) -> np.ndarray:
        """Each bin's end (rows x time), or for `last=n` when each sample was taken (NaT where there is none)."""
        window = self._window(name)
        if not window.step:
            return window.time
        return window.time[:, None] - np.arange(window.shape[-1])[::-1] * np.timedelta64(window.step, "s")

    def ages(self, name: str) -> np.ndarray:
        """`times` as seconds before the row's moment, NaN where there is no sample."""
        times = self.times(name)
        return (self.time.reshape(-1, *[1] * (times.ndim - 1)) - times) / np.timedelta64(1, "s")

    def select(self, rows: Any) -> "Batch":
        """The batch of some rows, given as a mask, indices or a slice."""
        windows = {name: window.select(rows) for name, window in self.windows.items()}
        index = self.index[rows] if len(self.index) else self.index
        time, peers = self.time[rows], self.peers
        if peers is not None and not (needed := np.isin(peers.time, time)).all():
            peers = peers.select(needed)
        return replace(self, assets=self.assets[rows], time=time, windows=windows, index=index, peers=peers)

    def once(self, function: "Callable[[Batch], Result]", *names: str) -> Result:
        """`function` of these inputs alone, worked out once for rows that share their windows.

        In a replay, an advisor that runs every 15 s sees one window of 10 min bins in 40 rows. `function` gives an
        array with an entry for each row, or a tuple or dict of such. Its batch's `time` is the end of the newest bin.
        """
        windows = {name: self._window(name) for name in names}
        if unbinned := [name for name, window in windows.items() if not window.step]:
            raise SmeltwiseError(f"once takes inputs with `every`, and {unbinned[0]} has `last`")
        time = np.maximum.reduce([window.time for window in windows.values()])
        batch = replace(self, time=time, windows=windows, peers=None)
        shared = [window.which for window in windows.values() if window.which is not None]
        first, which = runs_of(*shared) if len(shared) == len(windows) else (None, None)
        return function(batch) if which is None else _spread(function(batch.select(first)), which)

    def by_bin(self, function: Callable[[np.ndarray], np.ndarray], name: str) -> np.ndarray:
        """`function(batch[name])`, for one that takes each bin by itself. In a replay, a bin is worked on once.

        Its argument and result have time as their last axis, and any number of rows.
        """
        window = self._window(name)
        if window.bins is None or window.which is None:
            return function(self[name])
        length, first = window.shape[-1], window.which.min()
        [bins] = function(window.bins[None, ..., first : window.which.max() + length].copy())
        return np.asarray(Window.of_bins(bins, length, window.which - first, window.time, window.step).values)

    def with_peers(self, names: Sequence[str]) -> "Batch":
        """For a batch that holds the whole group: itself, with its own windows of these names as `peers`."""
        windows = {name: self.windows[name] for name in names}
        return replace(self, peers=replace(self, windows=windows, peers=None) if names else None)

    def among_peers(self, advise: "Callable[[Batch], Mapping[str, Value]]") -> "dict[str, Value]":
        """Call `advise` with the whole group at each moment, and give what it said of this batch's rows."""
        if self.peers is None:
            raise SmeltwiseError("among_peers needs an input with `peers=True`")
        found: dict[str, list[tuple[np.ndarray, Value]]] = {}
        for moment in np.unique(self.time):
            rows, group = np.flatnonzero(self.time == moment), self.peers.select(self.peers.time == moment)
            order = np.argsort(group.assets)
            places = order[np.searchsorted(group.assets, self.assets[rows], sorter=order)]
            for name, value in advise(group).items():
                found.setdefault(name, []).append((rows, value.select(places)))
        return {
            name: gather(parts, (self.rows, *parts[0][1].value.shape[1:])) for name, parts in found.items()
        }

    def digest(self, row: int) -> str:
        """A hash of all that the advisor saw for one row."""
        digest = hashlib.sha256()
        for name, window in sorted(self.windows.items()):
            if window.values is not None and (good := ~np.isnan(window.values[row])).any():
                digest.update(name.encode() + good.tobytes() + window.values[row][good].tobytes())
        if self.peers is not None:
            digest.update(self.peers._moment_digests[self.time[row]])
        return digest.hexdigest()

    @cached_property
    def _moment_digests(self) -> dict[np.datetime64, bytes]:
        digests = {moment: hashlib.sha256() for moment in np.unique(self.time)}
        for row in np.argsort(self.assets):
            digests[self.time[row]].update(self.digest(row).encode())
        return {moment: digest.digest() for moment, digest in digests.items()}

    def _window(self, name: str) -> Window:
        if name not in self.windows:
            raise SmeltwiseError(unknown("input", name, self.windows))
        return self.windows[name]


@dataclass(frozen=True)
class Value:
    """An output with more than its number. Every field has one entry for each row.

    `low` and `high` bound a 90 % interval. `reason` is plain words for the operator, one text for all rows or one
    for each; on an estimate's NaN it says why there is none. `gain` is what a recommendation is expected to bring.
    """

    value: Any
    low: Any = None
    high: Any = None
    reason: Sequence[str] | np.ndarray | str | None = None
    gain: Any = None
    gain_unit: str = ""

    def select(self, rows: np.ndarray) -> "Value":
        """The entries of some rows."""
        reason = np.full(len(self.value), self.reason) if isinstance(self.reason, str) else self.reason
        value, low, high, reason, gain = (
            None if part is None else np.asarray(part)[rows]
            for part in (self.value, self.low, self.high, reason, self.gain)
        )
        return Value(value, low, high, reason, gain, self.gain_unit)


def gather(parts: Sequence[tuple[np.ndarray, Value]], shape: tuple[int, ...]) -> Value:
    """Put values in their places among `shape[0]` rows. The rest are NaN, with no reason."""

    def joined(name: str) -> np.ndarray | None:
        given = [(rows, array) for rows, part in parts if (array := getattr(part, name)) is not None]
        if not given and name != "value":
            return None
        whole = np.full(shape, np.nan)
        if name == "reason":
            whole = np.full(shape[: max(array.ndim for _, array in given)], "", dtype=object)
        for rows, array in given:
            array = array if array.ndim == whole.ndim else array[:, None].repeat(shape[1], axis=1)
            # Groups may differ in their number of indices.
            (whole[:, : array.shape[1]] if array.ndim > 1 else whole)[rows] = array
        return whole

    unit = next((part.gain_unit for _, part in parts if part.gain_unit), "")
    return Value(joined("value"), joined("low"), joined("high"), joined("reason"), joined("gain"), unit)
