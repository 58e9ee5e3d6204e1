"""What one source has stored so far: to tell what is new."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smeltwise.api.source import Samples
from smeltwise.api.tracks import keys
from smeltwise.storage.history.imports import list_imports
from smeltwise.storage.history.parts import Part
from smeltwise.storage.history.store import History
from smeltwise.storage.history.tracks import Piece
from smeltwise.storage.history.writer import normalised


class Stored:
    """A correction that was imported by hand is not among it, and so stands until the source itself changes."""

    def __init__(self, history: History, name: str) -> None:
        self._history, self._name = history, name

    def digests(self) -> set[str]:
        own = (each for each in list_imports(self._history) if each.source == self._name)
        return {digest for each in own for digest in each.files.values()}

    def new(self, samples: Samples) -> pa.Table:
        """Without the samples that it has stored already."""
        table = samples.table
        if not pa.types.is_int64(table["time"].type):
            table = normalised(table)
        time = table["time"].to_numpy()
        first, last = int(time.min()), int(time.max())
        near = [each.id for each in list_imports(self._history, first, last + 1) if each.source == self._name]
        if not near:
            return table.slice(0, 0) if samples.amends else table
        table = normalised(table)
        assets = pc.unique(table["asset"])
        key, wanted = keys(pc.index_in(table["asset"], assets).to_numpy(), time), np.zeros(len(table), bool)
        for name in table.column_names[2:]:
            rows, values = np.flatnonzero(table[name].is_valid().to_numpy()), table[name].to_numpy()
            rows = rows[_last_of_each(key[rows])]
            old_key, old = self._read(near, assets.to_pylist(), name, samples.whole_days, first, last)
            places = np.searchsorted(old_key, key[rows])
            had, before = np.append(old_key, -1)[places] == key[rows], np.append(old, np.float32(0))[places]
            same = had & ((before == values[rows]) | (np.isnan(before) & np.isnan(values[rows])))
            changed = np.zeros(len(table), bool)
            changed[rows] = ~same & (had | (not samples.amends))
            table = table.set_column(table.column_names.index(name), name, pa.array(values, mask=~changed))
            wanted |= changed
        return table.filter(wanted)

    def _read(
        self,
        imports: list[int],
        assets: list[str],
        name: str,
        whole_days: bool,
        first: int,
        last: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        numbers, daily = (
            {asset: k for k, asset in enumerate(assets)},
            self._history.signal(name).pace == "daily",
        )

        def read(_: object, part: Part) -> list[Piece]:
            return part.read(numbers, [name], first, last) if daily or part.whole_days == whole_days else []

        found = [(np.empty(0, np.int64), np.empty(0, np.float32))]
        for piece in chain(*self._history.of_imports(imports).visit(read, [name], first, last)):
            given = piece.present.get(name, slice(None))
            found.append((keys(piece.asset, piece.time)[given], piece.values[name][given]))
        key, values = map(np.concatenate, zip(*found, strict=True))
        rows = _last_of_each(key)
        return key[rows], values[rows]


def _last_of_each(key: np.ndarray) -> np.ndarray:
    """The place of each key's last row, in the order of the keys."""
    order = np.argsort(key, kind="stable")
    return np.asarray(order[np.diff(key[order], append=-1) != 0])
