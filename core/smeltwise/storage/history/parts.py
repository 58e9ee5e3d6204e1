"""One Parquet file of a segment: wide float32, sorted by asset.

The segment's index says which rows belong to which asset, so a reader opens only the row groups that it needs.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from smeltwise.storage.history.sharing import places_of, shared, shared_array, shared_rows
from smeltwise.storage.history.tracks import Piece

GROUP_ROWS = 32_768
MOST_KEPT = 900  # columns of row groups, which take about 130 MB
SEQUENCE = "#import"  # in a part that holds several imports, the column that says which one a row came with
_ARRAYS = ("bounds", "spans", "groups")


class Damaged(Exception):
    """A file of the history cannot be read."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path


class Cells(NamedTuple):
    values: np.ndarray  # anything where a cell is empty
    present: np.ndarray | None = None  # None if none is


# For each file and column, the row group that was unpacked last, with its number.
Unpacked = dict[tuple[Path, str], tuple[int, Cells]]


@dataclass(frozen=True, eq=False)
class Part:
    path: Path
    columns: frozenset[str]
    whole_days: bool
    assets: Sequence[str]
    bounds: np.ndarray  # asset i has the rows from bounds[i] up to bounds[i + 1]
    spans: np.ndarray  # each asset's first and last time
    groups: np.ndarray  # each row group's first and last time
    sequences: frozenset[int]  # of the imports that it holds, or else of its segment
    partly: bool = False  # the file has rows of other imports too, which `read` leaves out

    @classmethod
    def from_index(cls, folder: Path, entry: Mapping[str, Any], sequence: int) -> "Part":
        about = shared(frozenset(entry["columns"])), entry["whole_days"], shared(tuple(entry["assets"]))
        bounds, spans = shared_array(tuple(entry["bounds"])), shared_rows(entry["spans"])
        groups = np.array(entry["groups"], np.int64)
        sequences = frozenset(entry.get("imports", [sequence]))
        return cls(folder / entry["file"], *about, bounds, spans, groups, sequences)

    def for_index(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in _ARRAYS}
        return {"columns": sorted(self.columns), "assets": self.assets, **arrays}

    @cached_property
    def first(self) -> int:
        return int(self.spans.min())

    @cached_property
    def last(self) -> int:
        return int(self.spans.max())

    @property
    def rows(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def _place(self) -> dict[str, int]:
        return places_of(tuple(self.assets))

    def places(self, assets: Iterable[str]) -> np.ndarray:
        """Of those that it has. A read of one asset must not go through them all."""
        own = self._place
        return np.array([own[asset] for asset in assets if asset in own], np.int64)

    def of(self, imports: Collection[int]) -> "Part | None":
        own = self.sequences.intersection(imports)
        return self if own == self.sequences else replace(self, sequences=own, partly=True) if own else None

    @cached_property
    def rate(self) -> float:
        """Rows a second for the busiest asset."""
        return float(((np.diff(self.bounds) - 1) / np.maximum(self.spans[:, 1] - self.spans[:, 0], 1)).max())

    def read(
        self,
        numbers: Mapping[str, int],
        columns: Sequence[str],
        start: int,
        end: int,
        kept: Unpacked | None = None,
    ) -> list[Piece]:
        """The rows with a time from `start` to `end`, for the assets in `numbers`: a piece for each row group."""
        if self.last < start or self.first > end:
            return []
        number, places = np.full(len(self.assets), -1), self.places(numbers)
        number[places] = [numbers[self.assets[place]] for place in places.tolist()]
        number[(self.spans[:, 1] < start) | (self.spans[:, 0] > end)] = -1
        wanted, places = np.zeros(len(self.groups), bool), np.flatnonzero(number >= 0)
        firsts, lasts = self.bounds[places] // GROUP_ROWS, (self.bounds[places + 1] - 1) // GROUP_ROWS
        for first, last in set(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            wanted[first : last + 1] = True
        pieces = []
        for group in np.flatnonzero(
            wanted & (self.groups[:, 1] >= start) & (self.groups[:, 0] <= end)
        ).tolist():
            cells = self._unpacked(group, ["time", *columns, *[SEQUENCE] * self.partly], kept)
            # A row group holds other assets too: only the rows from the first wanted one to the last are looked at.
            top, time = group * GROUP_ROWS, cells.pop("time").values
            low, high = (
                max(self.bounds[places[0]] - top, 0),
                min(self.bounds[places[-1] + 1] - top, len(time)),
            )
            asset = np.repeat(number, np.diff(np.minimum(np.maximum(self.bounds - top, low), high)))
            own = (asset >= 0) & (time[low:high] >= start) & (time[low:high] <= end)
            if self.partly:
                own &= np.isin(cells.pop(SEQUENCE).values[low:high], list(self.sequences))
            if own.any():
                rows = slice(low, high) if own.all() else low + np.flatnonzero(own)
                # A view of a few rows would keep the whole row group in memory.
                few = (self.path, "time") not in (kept or ()) and 2 * (high - low) < len(time)
                pieces.append(_piece(asset[own], time, cells, rows, self.whole_days, copy=few))
        return pieces

    def _unpacked(self, group: int, names: Sequence[str], kept: Unpacked | None) -> dict[str, Cells]:
        if kept is None or (len(kept) > MOST_KEPT and (self.path, names[-1]) not in kept):
            kept = {}
        if missing := [name for name in names if kept.get((self.path, name), (None,))[0] != group]:
            for name, column in zip(
                missing, self.table([group], missing).select(missing).columns, strict=True
            ):
                cells = _cells(column)
                kept[self.path, name] = group, Cells(cells.values // 1000) if name == "time" else cells
        return {name: kept[self.path, name][1] for name in names}

    def table(self, groups: Sequence[int] | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        try:
            with pa.OSFile(str(self.path)) as source:
                file = pq.ParquetFile(
                    source, metadata=_footer(self.path), pre_buffer=False, page_checksum_verification=True
                )
                chosen = range(len(self.groups)) if groups is None else groups
                names = columns or ["asset", "time", *sorted(self.columns)]
                return file.read_row_groups(chosen, names, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise lost(self.path, error) from None


def _cells(column: pa.ChunkedArray) -> Cells:
    """Without a copy. Arrow's own conversion is as slow as unpacking the file where a single cell is empty."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    given, values = array.buffers()
    kind = np.dtype(f"{'f' if pa.types.is_floating(array.type) else 'i'}{array.type.byte_width}")
    rows = slice(array.offset, array.offset + len(array))
    present = (
        np.unpackbits(np.frombuffer(given, np.uint8), bitorder="little").view(bool)
        if array.null_count
        else None
    )
    return Cells(np.frombuffer(values, kind, rows.stop)[rows], None if present is None else present[rows])


def _piece(
    asset: np.ndarray,
    time: np.ndarray,
    cells: Mapping[str, Cells],
    rows: Any,
    whole_days: bool,
    copy: bool = False,
) -> Piece:
    values = {name: np.array(own.values[rows], copy=copy or None) for name, own in cells.items()}
    present = {name: own.present[rows] for name, own in cells.items() if own.present is not None}
    present = {name: given for name, given in present.items() if not given.all()}
    return Piece(asset, np.array(time[rows], copy=copy or None), values, present, whole_days)


def piece_of(table: pa.Table, asset: np.ndarray, whole_days: bool) -> Piece:
    """Of a normalised table's rows, those whose `asset` has a number."""
    cells = {name: _cells(table[name]) for name in table.column_names[2:]}
    return _piece(asset[asset >= 0], table["time"].to_numpy(), cells, asset >= 0, whole_days)


def _footer(path: Path) -> Any:
    return _footer_as_of(path, path.stat().st_mtime_ns)  # a history that is emptied uses its names again


@lru_cache(maxsize=64)  # that of a line's fast samples takes 0.5 MB
def _footer_as_of(path: Path, written: int) -> Any:
    return pq.read_metadata(path)


def lost(path: Path, error: Exception) -> Exception:
    # A segment that is gone was merged or expired meanwhile, and the reader lists the folder again.
    return Damaged(path, error) if path.parent.exists() else FileNotFoundError(path)
