"""The history on disk: a folder of segments that never change, each renamed into place whole.

A segment is a folder `SEQUENCE_FIRST_LAST_SOURCE_LEVEL` holding Parquet parts and `index.json`. One of merged imports
has format 2: its index only sums it up, and the lists of its parts and of its imports are files of their own.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock, Timeout

from smeltwise.api.statement import Import
from smeltwise.base.errors import SmeltwiseError
from smeltwise.base.files import sync
from smeltwise.storage.history.notes import change_note, read_note
from smeltwise.storage.history.parts import Damaged, Part, lost
from smeltwise.storage.history.sharing import shared

FORMAT, MERGED_FORMAT = 1, 2
INDEX, PARTS, IMPORTS = "index.json", "parts.json", "imports.json"
UNDONE = "undone.json"
# live: recorded, and subject to retention. kept: recorded, and kept for good. derived: daily figures.
Source = Literal["derived", "live", "kept", "import"]
# Where two sources have a sample for the same moment, the later here wins; within one, the later written.
_RANK = {"derived": 0, "live": 1, "kept": 2, "import": 3}
_NAME = re.compile(rf"(\d+)_(\d+)_(\d+)_({'|'.join(_RANK)})_(\d+)")


@dataclass(frozen=True)
class StoredImport(Import):
    source: str = ""  # the name of the source that it was read from
    digest: str = ""  # of its samples
    whole_days: bool = False


@dataclass(frozen=True, eq=False)
class Segment:
    path: Path
    sequence: int
    first: int
    last: int
    source: Source
    level: int  # how many times its rows were written again

    @contextmanager
    def _reading(self, name: str) -> Iterator[Any]:
        try:
            yield json.loads((self.path / name).read_bytes(), object_hook=self._as_part)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise lost(self.path / name, error) from None

    def _as_part(self, entry: dict[str, Any]) -> Any:
        """Each as soon as it is read: as lists, those of a year would take a gigabyte."""
        with suppress(ValueError, LookupError, TypeError):  # it is no part, or one of a later format
            return Part.from_index(self.path, entry, self.sequence)
        return entry

    def _parts(self, entries: Sequence[Any]) -> list[Part]:
        if not all(isinstance(entry, Part) for entry in entries):
            raise ValueError("a part's entry is not whole")
        return list(entries)

    @cached_property
    def index(self) -> dict[str, Any]:
        with self._reading(INDEX) as index:
            if index["format"] > MERGED_FORMAT:
                raise SmeltwiseError(
                    f"{self.path} was written by a later version of Smeltwise; upgrade to read it"
                )
            if index["format"] == FORMAT:
                index |= summary(self._parts(index["parts"]))
            return {
                **index,
                **{name: shared(frozenset(index[name])) for name in ("columns", "assets", "days")},
            }

    @property
    def is_merged(self) -> bool:
        """Whether it holds imports that each keep their own number."""
        return bool(self.level and self.index["format"] == MERGED_FORMAT)

    @property
    def tier(self) -> int:
        """How many times its rows were merged."""
        return int(self.level and self.index.get("tier", self.level))

    @cached_property
    def parts(self) -> Sequence[Part]:
        if "parts" in self.index:
            return list(self.index["parts"])
        with self._reading(PARTS) as entries:
            return self._parts(entries)

    @cached_property
    def _spans(self) -> np.ndarray:
        return np.array([(part.first, part.last) for part in self.parts]).reshape(-1, 2)

    def parts_within(self, start: int, end: int) -> Sequence[Part]:
        """Those with a time in the period. One import can have thousands."""
        if start <= self.first and self.last <= end:
            return self.parts
        within = (self._spans[:, 0] <= end) & (self._spans[:, 1] >= start)
        return [self.parts[number] for number in np.flatnonzero(within).tolist()]

    @cached_property
    def imports(self) -> Sequence[StoredImport]:
        """Oldest first."""
        if self.is_merged:
            with self._reading(IMPORTS) as stored:
                names = stored["names"]
                return [
                    StoredImport(**each | {key: names[each[key]] for key in ("assets", "columns")})
                    for each in stored["imports"]
                ]
        about = self.index.get("about", {})
        return [
            StoredImport(
                self.sequence,
                int(about.get("time") or self.path.stat().st_mtime),
                about.get("actor", ""),
                about.get("files", {}),
                self.first,
                self.last,
                sorted(self.index["assets"]),
                sorted(self.index["columns"]),
                about.get("source", ""),
                self.index.get("digest", ""),
                any(part.whole_days for part in self.parts),
            )
        ]


def summary(parts: Sequence[Part]) -> dict[str, list[Any]]:
    """`days` are some of the times at which its whole days start."""
    return {
        "columns": sorted({name for part in parts for name in part.columns}),
        "assets": sorted({asset for part in parts for asset in part.assets}),
        "days": sorted({day for part in parts if part.whole_days for day in part.spans.ravel().tolist()}),
    }


class Segments:
    """The folder. Any number of processes may read it and add to it at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listed: tuple[dict[str, Segment], list[Segment]] = {}, []
        self._token = secrets.token_hex(8)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker reads the indexes itself, once, and is not sent them with each piece of work."""
        return _in_worker, (self.folder, self._token)

    def list(self) -> list[Segment]:
        """Every segment, with those that win last."""
        known, standing = self._listed
        while (
            names := self._names()
        ) != known.keys():  # again, as a listing beside a merge can miss both sides
            known = {name: known.get(name) or self._segment(name) for name in names}
            standing = _standing(sorted(known.values(), key=lambda s: (_RANK[s.source], s.sequence, s.level)))
        self._listed = known, standing
        return list(standing)

    def _names(self) -> set[str]:
        try:
            names, known = os.listdir(self.folder), self._listed[0]  # noqa: PTH208
        except FileNotFoundError:
            return set()
        return {name for name in names if name in known or _NAME.fullmatch(name)}

    def _segment(self, name: str) -> Segment:
        sequence, first, last, source, level = name.split("_")
        return Segment(self.folder / name, int(sequence), int(first), int(last), source, int(level))  # type: ignore[arg-type]

    def locked(self, name: str = "commit") -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / f".{name}.lock")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to fill and `commit`. What a killed writer left behind is cleared by the next."""
        draft = self.folder / f".draft-{secrets.token_hex(6)}"
        held = FileLock(draft.with_name(f"{draft.name}.held"))
        with self.locked():
            for left in self.folder.glob(".draft-*.held"):
                with suppress(Timeout), FileLock(left, timeout=0):
                    shutil.rmtree(left.with_suffix(""), ignore_errors=True)
                    left.unlink(missing_ok=True)
            held.acquire()
        try:
            draft.mkdir()
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            held.release()
            Path(held.lock_file).unlink(missing_ok=True)

    def staged(self, draft: Path, index: Mapping[str, Any], source: Source) -> Segment:
        """A filled draft as a segment that can be read, and then committed."""
        (draft / INDEX).write_text(json.dumps({"format": FORMAT, **index}))
        times = [time for part in index["parts"] for span in part["spans"] for time in span]
        return Segment(draft, 0, min(times), max(times), source, 0)

    def commit(
        self, new: Segment, replaces: Sequence[Segment] = (), announce: Callable[[int], None] | None = None
    ) -> bool:
        """Make a draft visible, in the place of the segments that it merges. False if it is there already.

        `announce` is told its sequence just before, and can stop it by raising.
        """
        draft, first, last, source = new.path, new.first, new.last, new.source
        for path in (*draft.iterdir(), draft):
            sync(path)
        with self.locked():
            present = self.list()
            sequence = self._next(present)
            level = 0
            if replaces:
                sequence, level = max(s.sequence for s in replaces), 1 + max(s.level for s in replaces)
            elif source == "import" and _repeats(new, present):
                return False
            if announce:
                announce(sequence)
            target = self.folder / f"{sequence:010}_{first}_{last}_{source}_{level}"
            if not (level and target.exists()):  # the same merge, which a crash kept from tidying up
                draft.rename(target)
            sync(self.folder)
        self.remove(replaces)
        return True

    def _next(self, present: Sequence[Segment]) -> int:
        return 1 + max([self.last_undo(), *(segment.sequence for segment in present)])

    def last_undo(self) -> int:
        """An undo takes a sequence of its own, so that readers notice it and no number is used twice."""
        return int(read_note(self.folder / UNDONE).get("sequence", 0))

    def take_back(self, segment: Segment, rest: Segment | None = None) -> None:
        """Remove an import. `rest` is a draft of the other imports in its segment. Needs the upkeep lock."""
        self.remove(self.replaced())
        self._note_undo()
        if rest:
            self.commit(rest, [segment])
        else:
            self.remove([segment])
        self._note_undo()  # for a reader that looked in between

    def _note_undo(self) -> None:
        with self.locked():
            change_note(self.folder / UNDONE, sequence=self._next(self.list()))

    def replaced(self) -> Sequence[Segment]:
        """What a crash left behind of imports that were merged."""
        self.list()
        known, standing = self._listed
        return [*{*known.values()} - {*standing}]

    def copy_to(self, folder: Path) -> None:
        """Copy the segments as they stand now. Links hold them meanwhile, so that no writer has to wait."""
        with self.draft() as held:
            with self.locked("upkeep"), self.locked():
                for segment in self.list():
                    shutil.copytree(segment.path, held / segment.path.name, copy_function=os.link)
                for note in self.folder.glob("[!.]*.json"):
                    shutil.copy(note, held)
            shutil.copytree(held, folder)

    def remove(self, segments: Sequence[Segment]) -> None:
        """Each vanishes whole. It makes no new file or folder, so that it works on a full disk."""
        for segment in segments:
            with suppress(FileNotFoundError):
                segment.path.rename(self.folder / f".gone-{secrets.token_hex(6)}")
        for gone in self.folder.glob(".gone-*") if segments else ():
            shutil.rmtree(gone, ignore_errors=True)


def _standing(segments: Sequence[Segment]) -> list[Segment]:
    """Without the imports that a merged segment stands for, so that one rename makes the whole change."""
    standing, taken = [], float("inf")
    for segment in reversed(segments):
        if segment.source != "import":
            standing.append(segment)
        elif segment.sequence < taken:
            standing.append(segment)
            taken = segment.sequence
            with suppress(Damaged, FileNotFoundError, SmeltwiseError):  # told by whatever reads it
                taken = segment.index["from"] if segment.is_merged else taken
    return standing[::-1]


def _repeats(new: Segment, present: Sequence[Segment]) -> bool:
    """Whether the last import that it would overrule has its content, and is whole: a new import fixes damage."""
    [this], columns, assets = new.imports, new.index["columns"], new.index["assets"]
    with suppress(Damaged, OSError):
        for segment in reversed(present):
            if segment.source == "import" and segment.first <= new.last and segment.last >= new.first:
                for that in reversed(segment.imports):
                    apart = columns.isdisjoint(that.columns) or assets.isdisjoint(that.assets)
                    if not apart and that.first <= new.last and that.last >= new.first:
                        own = (part for part in segment.parts if that.id in part.sequences)
                        return that.digest == this.digest and all(len(part.table()) for part in own)
    return False


@lru_cache(maxsize=2)
def _in_worker(folder: Path, token: str) -> Segments:
    return Segments(folder)
