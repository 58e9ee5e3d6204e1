"""Keeps a history small and quick: merges the many little segments, and lets old fast samples go."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import structlog

from smeltwise.base.checkpoints import checkpoint
from smeltwise.base.errors import SmeltwiseError
from smeltwise.base.progress import track
from smeltwise.base.times import DAY, LATEST
from smeltwise.storage.history.merged import JOINED_ROWS, merged
from smeltwise.storage.history.segments import Segment
from smeltwise.storage.history.store import History, copy_parts

MERGE_COUNT = 16
LARGEST_MERGE = 60_000_000  # values
MOST_PARTS = 400  # of merged imports, as a reader takes in the whole list
# Retention removes whole segments, so those of fast samples must not grow to span much more than a day.
TOP_TIER = {"live": 3, "kept": 5, "derived": 2, "import": 3}
log = structlog.get_logger()


def merge_segments(history: History, sources: Sequence[str] = tuple(TOP_TIER)) -> None:
    """Merge each run of neighbours of one source and tier; only neighbours, so that the later sample still wins."""
    if history.segments.replaced():
        with history.segments.locked("upkeep"):
            history.segments.remove(history.segments.replaced())
    for tier in range(max(TOP_TIER.values())):
        runs = list(_runs(history, [source for source in sources if tier < TOP_TIER[source]], tier))
        for run in track(runs, "Merging the history") if len(runs) > MERGE_COUNT else runs:
            # The lock is taken for each run, so that an undo or a backup need not wait for them all.
            with history.segments.locked("upkeep"), history.noting_damage():
                if {*run} <= {*history.segments.list()}:
                    (_merge_imports if run[0].source == "import" else _merge_samples)(history, run)


def merge_if_possible(history: History) -> None:
    """For a command, whose own work stands even if the disk is full. The service merges what it records."""
    try:
        merge_segments(history, ("import", "derived"))
    except (OSError, SmeltwiseError) as error:
        log.warning("the history was not merged", cause=str(error))


def _runs(history: History, sources: Sequence[str], tier: int) -> Iterator[list[Segment]]:
    def kind(segment: Segment) -> tuple[str, bool] | None:
        with history.noting_damage():
            if segment.source in sources and segment.tier == tier:
                return segment.source, segment.source == "import" and segment.index["simulated"]
        return None

    def find(segments: Sequence[Segment]) -> list[list[Segment]]:
        return [list(run) for alike, run in groupby(segments, kind) if alike]

    for run in history.consistently(find):
        yield from (run[end - MERGE_COUNT : end] for end in range(MERGE_COUNT, len(run) + 1, MERGE_COUNT))


def _merge_imports(history: History, run: Sequence[Segment]) -> None:
    if run[0].tier == 0 or sum(segment.index.get("size", 0) for segment in run) <= MOST_PARTS:
        with merged(history, run) as new:
            assert new
            history.segments.commit(new, run)


def _merge_samples(history: History, run: Sequence[Segment]) -> None:
    source, tier, parts = run[0].source, run[0].tier, [part for segment in run for part in segment.parts]
    if tier < 2 or sum(part.rows * len(part.columns) for part in parts) <= LARGEST_MERGE:
        with history.writing(source, any(s.index["simulated"] for s in run), replaces=run) as writer:
            writer.tier, rows = tier + 1, 0
            for part in parts:
                checkpoint()
                # What is kept for good is cut by time, so that a read of one week does not open years.
                if (rows := rows + part.rows) > JOINED_ROWS and source != "live":
                    writer.flush()
                    rows = part.rows
                copy_parts([part], writer)


def expire(history: History, retention: int, before: int = LATEST) -> None:
    """Keep the recorded fast samples of the last days that have any, and all from `before` on.

    Counting days with samples, not days on the calendar, means that a clock which jumps ahead deletes next to nothing.
    """
    with history.segments.locked("upkeep"):
        live = [segment for segment in history.segments.list() if segment.source == "live"]
        days = sorted({moment // DAY for segment in live for moment in (segment.first, segment.last)})
        kept = days[-(-(-retention // DAY) + 1) :]
        history.segments.remove([segment for segment in live if segment.last < min(kept[0] * DAY, before)])
