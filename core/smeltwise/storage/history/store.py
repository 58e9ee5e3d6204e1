"""Reading and adding to a history: a site has one for signals and one for its advisors' outputs."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.compute as pc
import structlog

from smeltwise.api.signals import Signal, split_column
from smeltwise.base.errors import SmeltwiseError, unknown
from smeltwise.base.times import DAY, EARLIEST, HOUR, LATEST, Grid, seconds, to_datetime64
from smeltwise.storage.history.parts import Damaged, Part, Unpacked
from smeltwise.storage.history.segments import Segment, Segments, Source
from smeltwise.storage.history.tracks import Orders, Piece, Track, assemble, keys, reach
from smeltwise.storage.history.writer import Writer

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")
LONGEST_DAY = DAY + 2 * HOUR
RENEWED = 600  # seconds
MOST_REMEMBERED = 500
MOST_TRIES = 1000  # the first merge of an old history has hundreds of steps
log = structlog.get_logger()


class History:
    def __init__(
        self, folder: Path, signals: Mapping[str, Signal], zone: ZoneInfo, simulated: bool = False
    ) -> None:
        self.segments = Segments(folder)
        self.signals = signals
        self.zone = zone
        # What could not be read, with its file and that file's last change. Its samples are a gap.
        self.damaged: dict[str, tuple[Path, int | None]] = {}
        self._simulated = simulated
        self._left_out: Source | None = None
        self._only: list[Segment] = []
        self._imports: Collection[int] | None = None
        self._unpacked: Unpacked | None = None
        self._remembered: dict[Hashable, dict[str, Any]] = {}

    def as_given(self) -> "History":
        """The same history without the daily figures that were derived."""
        view = copy(self)
        view._left_out = "derived"
        return view

    def only(self, segment: Segment) -> "History":
        """The samples of one segment alone, which may still be a draft."""
        view = copy(self)
        view._only = [segment]
        return view

    def of_imports(self, numbers: Collection[int]) -> "History":
        """The samples of some imports alone."""
        view = copy(self)
        view._imports = frozenset(numbers)
        return view

    def in_turn(self) -> "History":
        """For reading one period for a few assets after another. Neighbours share a row group, which is kept."""
        view = copy(self)
        view._unpacked = {}
        return view

    @property
    def has_derived(self) -> bool:
        return self._left_out is None

    def remembered(self, key: Hashable) -> dict[str, Any]:
        """Room for what was worked out about samples long past. It is emptied when the imports change."""
        if len(self._remembered) > MOST_REMEMBERED:
            self._remembered.clear()
        return self._remembered.setdefault((key, self.imports()), {})

    @contextmanager
    def writing(
        self,
        source: Source,
        simulated: bool = False,
        replaces: Sequence[Segment] = (),
        check: Callable[[Segment], None] | None = None,
    ) -> Iterator[Writer]:
        """What is added inside the block becomes visible all at once when it ends, or not at all."""
        with self.segments.draft() as draft:
            writer = Writer(draft)
            yield writer
            if (index := writer.finish(simulated or self._simulated))["parts"]:
                new = self.segments.staged(draft, index, source)
                if check:
                    check(new)
                writer.changed = self.segments.commit(new, replaces, writer.on_commit)

    def signal(self, column: str) -> Signal:
        """The signal of a stored column, even if the plugin that declared it is gone."""
        name = split_column(column)[0]
        return self.signals.get(name) or Signal(
            name, "", pace="daily" if "." in name else "fast", max_age="1d"
        )

    def tracks(self, assets: Sequence[str], columns: Sequence[str], start: int, end: int) -> list[Track]:
        """Columns of one signal, as known from `start` to `end` (both included). Tracks number assets as given."""
        return self.together(assets, [columns], start, end)[0]

    def together(
        self, assets: Sequence[str], wanted: Sequence[Sequence[str]], start: int, end: int
    ) -> list[list[Track]]:
        """`tracks` of several signals with one delay, all daily or none, in one pass over the files."""
        signal, columns = self.signal(wanted[0][0]), [name for own in wanted for name in own]
        numbers = {asset: number for number, asset in enumerate(assets)}
        first, last = start - seconds(signal.delay), end - seconds(signal.delay)

        def read(_: Segment, part: Part) -> list[Piece]:
            back = LONGEST_DAY if part.whole_days or signal.pace == "daily" else 0
            own = [name for name in columns if name in part.columns]
            return part.read(numbers, own, first - back, last, self._unpacked)

        pieces = list(chain(*self.visit(read, columns, first - LONGEST_DAY, last)))
        orders: Orders = {}
        found = []
        for own in wanted:
            tracks = assemble(self.signal(own[0]), own, pieces, self.zone, orders)
            if signal.pace == "daily" or any(
                p.whole_days and not p.values.keys().isdisjoint(own) for p in pieces
            ):
                tracks = [track.between(len(assets), start, end) for track in tracks]
            found.append(tracks)
        return found

    def in_force(
        self, assets: Sequence[str], wanted: Sequence[Sequence[str]], start: int, end: int
    ) -> list[list[Track]]:
        """As `together`, with at least the samples that are in force at some time from `start` to `end`.

        A value that may be days old, such as a state, is often stored in every row. Then old rows are not read,
        and they never are for the signals that are read along with it.
        """
        signals, at = [self.signal(own[0]) for own in wanted], keys(np.arange(len(assets)), start)
        renewed = len(wanted) > 1 or (signals[0].pace != "fast" and self.is_dense(wanted[0][0], start))
        back = max(RENEWED if renewed and signal.pace != "fast" else reach(signal) for signal in signals)
        found = self.together(assets, wanted, start - back, end)
        for number, signal in enumerate(signals):
            if reach(signal) > back and not all(track.holds(at)[1].all() for track in found[number]):
                found[number] = self.tracks(assets, wanted[number], start - reach(signal), end)
        return found

    def is_dense(self, column: str, moment: int) -> bool:
        """Whether the files have a row at least every minute, just before a moment."""
        return self.rate(column, moment - RENEWED, moment) >= 1 / 60

    def read(
        self, assets: Sequence[str], column: str, start: int = EARLIEST, end: int = LATEST
    ) -> "pd.DataFrame":
        """One column's samples with a time from `start` up to `end`, by asset and then by when they became known.

        The frame has `asset`, `time`, `known` (both datetime64, UTC) and `value`, which is NaN for a bad sample.
        """
        import pandas as pd

        delay = seconds(self.signal(column).delay)
        [track] = self.tracks(assets, [column], start + delay, min(end + delay + LONGEST_DAY, 2 * LATEST))
        track = track.take(np.flatnonzero((track.time >= start) & (track.time < end)))
        return pd.DataFrame(
            {
                "asset": pd.Categorical.from_codes(track.asset, list(assets)),
                "time": to_datetime64(track.time),
                "known": to_datetime64(track.known),
                "value": track.values[0],
            }
        )

    def assets(self) -> list[str]:
        return sorted(set().union(*self._each(lambda segment: [segment.index["assets"]])))

    def columns(self, start: int = EARLIEST, end: int = LATEST) -> list[str]:
        def names(segment: Segment) -> Iterable[Iterable[str]]:
            if segment.source == "derived":  # its other dotted names say what the figures rest on
                return [
                    [
                        n
                        for n in segment.index["columns"]
                        if "." not in n or n.endswith((".mean", ".coverage"))
                    ]
                ]
            if start <= segment.first and segment.last <= end:
                return [segment.index["columns"]]
            return (part.columns for part in self._parts(segment, None, start, end))

        found = set[str]().union(*self._each(names, start, end))
        return sorted(found, key=lambda name: (split_column(name)[0], split_column(name)[1] or 0))

    def span(
        self, assets: Collection[str] | None = None, columns: Sequence[str] | None = None
    ) -> tuple[int, int] | None:
        """The first time, and the end of the last second or whole day, of the files that hold these columns."""
        wanted, days = None if assets is None else set(assets), Grid(DAY, self.zone)

        def widened(first: int, end: int, segment: Segment) -> tuple[int, int]:
            if wanted is None or not wanted.isdisjoint(segment.index["assets"]):
                for part in self._parts(segment, columns):
                    if part.first < first or part.last + LONGEST_DAY > end:
                        spans = part.spans if wanted is None else part.spans[part.places(wanted)]
                        if len(spans):
                            daily = part.whole_days or all(
                                self.signal(n).pace == "daily" for n in part.columns
                            )
                            after = days.after(spans.max()) if daily else spans.max() + 1
                            first, end = min(first, int(spans.min())), max(end, int(after))
            return first, end

        def span(segments: Sequence[Segment]) -> tuple[int, int] | None:
            # From both ends inwards, so that the years between are not opened.
            given, first, end = [s for s in segments if s.source != "derived"], LATEST, EARLIEST
            for segment in sorted(given, key=lambda segment: segment.first):
                if segment.first >= first:
                    break
                with self.noting_damage():
                    first, end = widened(first, end, segment)
            for segment in sorted(given, key=lambda segment: -segment.last) if first < end else ():
                if segment.last + LONGEST_DAY <= end:
                    break
                with self.noting_damage():
                    first, end = widened(first, end, segment)
            return (first, end) if first < end else None

        return self.consistently(span)

    def spans(self, assets: Collection[str], start: int, end: int) -> dict[str, tuple[int, int]]:
        """For those of the assets that have anything in the period: the span of it, in whole days."""
        days, found = Grid(DAY, self.zone), dict[str, tuple[int, int]]()
        for part in self.visit(lambda _, part: part, None, int(days.floor(start)), end):
            bounds = zip(
                days.floor(part.spans[:, 0]).tolist(), days.after(part.spans[:, 1]).tolist(), strict=True
            )
            for asset, (first, last) in zip(part.assets, bounds, strict=True):
                if asset in assets and first < end and last > start:
                    known = found.get(asset, (first, last))
                    found[asset] = min(known[0], first), max(known[1], last)
        return found

    def rate(self, column: str, start: int, end: int) -> float:
        """At most how many samples a second one asset has, for sizing reads."""
        return min(1.0, max(self.visit(lambda _, part: part.rate, [column], start, end), default=0.0))

    def rows(self, column: str, start: int, end: int) -> float:
        """About how many rows a read of the period meets, of all assets together."""

        def rows(_: Segment, part: Part) -> float:
            shared = min(part.last, end) - max(part.first, start) + 1
            return part.rows * max(0, shared) / (part.last - part.first + 1)

        return sum(self.visit(rows, [column], start, end))

    def crowding(self, column: str, start: int, end: int) -> float:
        """At most how many other assets' rows must be unpacked along with one asset's."""
        return (
            max([1.0, *self.visit(lambda _, part: len(part.assets) / len(part.groups), [column], start, end)])
            - 1
        )

    def is_simulated(self, start: int = EARLIEST, end: int = LATEST) -> bool:
        return self._simulated or any(
            self._each(lambda s: self._parts(s, None, start, end) if s.index["simulated"] else (), start, end)
        )

    def imports(self) -> int:
        """A number that rises whenever a file is imported, or an import is undone."""
        imports = [segment.sequence for segment in self.segments.list() if segment.source == "import"]
        return max([self.segments.last_undo(), *imports])

    def copy_to(self, target: "History", before: int) -> None:
        """Add every sample with a time before `before` to another history."""
        for segment in self.segments.list():
            if segment.first < before:
                with suppress(Damaged), target.writing(segment.source, segment.index["simulated"]) as writer:
                    copy_parts(segment.parts, writer, before)

    def require(self, name: str) -> Signal:
        if name not in self.signals:
            raise SmeltwiseError(unknown("signal", name, self.signals))
        return self.signals[name]

    def visit(
        self,
        visit: Callable[[Segment, Part], Result],
        columns: Sequence[str] | None = None,
        start: int = EARLIEST,
        end: int = LATEST,
    ) -> list[Result]:
        """Call `visit` on each part that may hold any of `columns` in the period, with those that win last."""

        def results(segment: Segment) -> Iterator[Result]:
            for part in self._parts(segment, columns, start, end):
                with self.noting_damage():
                    yield visit(segment, part)

        return self._each(results, start, end)

    def _parts(
        self, segment: Segment, columns: Sequence[str] | None, start: int = EARLIEST, end: int = LATEST
    ) -> Sequence[Part]:
        if columns is not None and segment.index["columns"].isdisjoint(columns):
            return []
        parts = segment.parts_within(start, end)
        if self._imports is not None:
            parts = [own for part in parts if segment.source == "import" and (own := part.of(self._imports))]
        return [part for part in parts if columns is None or not part.columns.isdisjoint(columns)]

    def _each(
        self, results: Callable[[Segment], Iterable[Result]], start: int = EARLIEST, end: int = LATEST
    ) -> list[Result]:
        def gather(segments: Sequence[Segment]) -> list[Result]:
            found: list[Result] = []
            for segment in segments:
                if segment.first <= end and segment.last >= start and segment.source != self._left_out:
                    with self.noting_damage():
                        found += results(segment)
            return found

        return self.consistently(gather)

    def consistently(self, read: Callable[[Sequence[Segment]], Result]) -> Result:
        """Call `read` with the segments, and again if one that it needs is merged or expires meanwhile."""
        for _ in range(1 if self._only else MOST_TRIES):
            with suppress(FileNotFoundError):
                return read(self._only or self.segments.list())
        raise SmeltwiseError(f"files in {self.segments.folder} keep vanishing while they are read")

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            if str(error) not in self.damaged:
                self.damaged[str(error)] = error.path, _changed(error.path)
                log.error("a history file is damaged, and its samples count as a gap", file=str(error))

    def forget_mended(self) -> None:
        """Forget the damage in files that have since been replaced, or removed with their segment."""
        for damage, (path, changed) in list(self.damaged.items()):
            if not path.parent.exists() or _changed(path) != changed:
                del self.damaged[damage]


def _changed(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None


def copy_parts(parts: Sequence[Part], writer: Writer, before: int = LATEST) -> None:
    for part in parts:
        table = part.table()
        if part.last >= before:
            table = table.filter(pc.less(table["time"].cast("int64"), before * 1000))
        writer.add(table, int(part.whole_days))
    writer.whole_days(1)
