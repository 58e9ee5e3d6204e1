"""One asset's bins over a long period, in bounded memory.

A file of recorded samples holds a few minutes of all assets. So for a caller that goes through the assets in turn,
the next ones are read along, and the file is not unpacked again for each.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from smeltwise.api.declarations import Agg
from smeltwise.api.signals import Signal
from smeltwise.base.times import Grid
from smeltwise.config.groups import Group
from smeltwise.storage.history.store import History
from smeltwise.windows.samples import StoredSamples

MOST_ASSETS, MOST_BINS = 32, 4_000_000  # that are read ahead
VALUES_AT_ONCE = 2_000_000


class Series:
    """The bins that end at the grid's points `first` to `last`, for any of `assets`."""

    def __init__(
        self,
        history: History,
        group_of: Mapping[str, Group],
        assets: Sequence[str],
        signal: Signal,
        agg: Agg,
        grid: Grid,
        first: int,
        last: int,
    ) -> None:
        self._history, self._group_of, self._assets = history, group_of, assets
        self._signal, self._agg, self._grid = signal, agg, grid
        self._edges = grid.point(np.array([first - 1, max(first - 1, last)]))
        self._first, self._count = first, max(0, last - first + 1)
        self._ahead: dict[str, np.ndarray] = {}
        self._following: Sequence[str] = ()  # the assets after those that were read last

    def of(self, asset: str) -> np.ndarray:
        """Columns x bins."""
        if asset not in (ahead := self._ahead):
            group, some = self._group_of[asset], [asset]
            if asset in self._following[:1]:
                room = MOST_BINS // max(1, self._count * len(group.columns(self._signal)))
                following = self._following[1 : max(1, min(MOST_ASSETS, room))]
                some += takewhile(lambda other: self._group_of[other] is group, following)
            ahead = self._ahead = {}
            ahead |= zip(some, self._read(group, some), strict=True)
            self._following = (
                self._assets[self._assets.index(some[-1]) + 1 :] if asset in self._assets else ()
            )
        if asset in self._assets[-1:]:
            self._ahead = {}
        return ahead[asset].copy()

    def _read(self, group: Group, assets: Sequence[str]) -> np.ndarray:
        history, name, grid = self._history, self._signal.name, self._grid
        values = np.full((len(assets), len(group.columns(self._signal)), self._count), np.nan, np.float32)
        read = dict.fromkeys((name, *group.asset_kind.origins(name)), 0)
        per_bin = values.shape[1] + 2.0  # a key takes the room of two values
        for columns in filter(None, (group.columns(history.signals[each]) for each in read)):
            per_bin += (len(columns) + 2) * grid.step * history.rate(columns[0], *self._edges.tolist())
        size = max(1, int(VALUES_AT_ONCE / (per_bin * len(assets))))
        for done in range(0, self._count, size):
            first, last = self._first + done, self._first + min(done + size, self._count) - 1
            samples = StoredSamples(history, group, assets)
            samples.expect(read, grid.point(np.array([first - 1, last])))
            if (bins := samples.bins(name, grid, first, last, self._agg)) is not None:
                values[..., done : done + size] = bins.swapaxes(0, 1)
        return values
