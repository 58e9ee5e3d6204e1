"""One Parquet file of a segment: wide float32, sorted by asset.

The segment's index says which rows belong to which asset, so a reader opens only the row groups that it needs.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from smeltwise.storage.history.sharing import places_of, shared, shared_array, shared_rows
from smeltwise.storage.history.tracks import Piece

GROUP_ROWS = 32_768
SEQUENCE = "#import"  # in a part that holds several imports, the column that says which one a row came with
_ARRAYS = ("bounds", "spans", "groups")


class Damaged(Exception):
    """A file of the history cannot be read."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path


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

    def read(self, numbers: Mapping[str, int], columns: Sequence[str], start: int, end: int) -> Piece | None:
        """The rows with a time from `start` to `end`, for the assets in `numbers`."""
        if self.last < start or self.first > end:
            return None
        number, places = np.full(len(self.assets), -1), self.places(numbers)
        number[places] = [numbers[self.assets[place]] for place in places.tolist()]
        number[(self.spans[:, 1] < start) | (self.spans[:, 0] > end)] = -1
        wanted, places = np.zeros(len(self.groups), bool), np.flatnonzero(number >= 0)
        firsts, lasts = self.bounds[places] // GROUP_ROWS, (self.bounds[places + 1] - 1) // GROUP_ROWS
        for first, last in set(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            wanted[first : last + 1] = True
        groups = np.flatnonzero(wanted & (self.groups[:, 1] >= start) & (self.groups[:, 0] <= end))
        if not len(groups):
            return None
        # Row groups hold other assets too: only the rows from the first wanted one to the last are looked at.
        bounds = self.bounds.clip(self.bounds[places[0]], self.bounds[places[-1] + 1])
        counts = (np.diff(bounds.clip(g * GROUP_ROWS, (g + 1) * GROUP_ROWS)) for g in groups)
        asset = np.concatenate([np.repeat(number, count) for count in counts])
        skipped = max(0, bounds[0] - groups[0] * GROUP_ROWS)
        names = ["time", *columns, *[SEQUENCE] * self.partly]
        table = self.table(groups.tolist(), names).slice(skipped, len(asset))
        if self.partly:
            asset[~np.isin(table[SEQUENCE].to_numpy(), list(self.sequences))] = -1
        time = table["time"].to_numpy().view(np.int64) // 1000
        rows = np.flatnonzero((asset >= 0) & (time >= start) & (time <= end))
        if not len(rows):
            return None
        keep = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows
        return piece_of(table, asset, time, columns, self.whole_days, keep)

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


def piece_of(
    table: pa.Table, asset: np.ndarray, time: np.ndarray, columns: Sequence[str], whole_days: bool, keep: Any
) -> Piece:
    values = {name: table[name].to_numpy()[keep] for name in columns}
    present = {name: table[name].is_valid().to_numpy()[keep] for name in columns if table[name].null_count}
    present = {name: cells for name, cells in present.items() if not cells.all()}
    return Piece(asset[keep], time[keep], values, present, whole_days)


def _footer(path: Path) -> Any:
    return _footer_as_of(path, path.stat().st_mtime_ns)  # a history that is emptied uses its names again


@lru_cache(maxsize=64)  # that of a line's fast samples takes 0.5 MB
def _footer_as_of(path: Path, written: int) -> Any:
    return pq.read_metadata(path)


def lost(path: Path, error: Exception) -> Exception:
    # A segment that is gone was merged or expired meanwhile, and the reader lists the folder again.
    return Damaged(path, error) if path.parent.exists() else FileNotFoundError(path)
