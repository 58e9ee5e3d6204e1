"""Looks after the history while the service runs: writes it, closes days, takes in imports, and applies retention."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

from smeltwise.app.service.latest import Latest
from smeltwise.app.service.recorder import Recorder
from smeltwise.base.times import DAY, Grid
from smeltwise.site import Site
from smeltwise.storage.history.segments import Segment
from smeltwise.storage.history.upkeep import merge_segments

REPORT_PAUSE = 10  # seconds between reloads for daily tags, which change one pot after another
RETRY_PAUSE = 60  # seconds between tries at a day that could not be closed


class Maintenance:
    def __init__(
        self, site: Site, recorders: Mapping[str, Recorder], latest: Latest, on_change: Callable[[], None]
    ) -> None:
        self.day: int | None = None  # the midnight up to which the daily figures are in
        self._site, self._recorders, self._latest, self._on_change = site, recorders, latest, on_change
        self._imports = site.history.imports()
        self._reports, self._reloaded = 0, 0.0
        self._retry_at = math.inf

    def flush(self) -> None:
        failure = None
        for write in (*(recorder.flush for recorder in self._recorders.values()), self._latest.flush):
            try:
                write()
            except Exception as error:  # each must have its turn, if only to let go of what it cannot keep
                failure = error
        if failure:
            raise failure

    def merge(self) -> None:
        for history in (self._site.history, self._site.estimates):
            merge_segments(history)

    def catch_up(self, now: int) -> None:
        """At a new day, a new import or a late daily tag: derive what is due, and have the windows read it."""
        day, imports = int(Grid(DAY, self._site.zone).floor(now)), self._site.history.imports()
        reports = sum(recorder.reports for recorder in self._recorders.values())
        derive = day != self.day or imports != self._imports or time.monotonic() >= self._retry_at
        if not derive and (reports == self._reports or time.monotonic() < self._reloaded + REPORT_PAUSE):
            return

        def take_in() -> None:
            refill = self._imported_fast_samples()
            for recorder in self._recorders.values():
                recorder.reload(now)
                recorder.generation += refill
            self.day, self._imports, self._reports, self._reloaded = day, imports, reports, time.monotonic()
            self._on_change()

        try:
            if derive:
                self._close_days(day)
            else:
                self.flush()
        except Exception:  # such as a full disk, but not a stop: the advisors go on with what there is
            take_in()
            raise
        take_in()

    def _close_days(self, day: int) -> None:
        try:
            self.flush()
            self._site.close_days(day)
        except Exception:
            self._retry_at = time.monotonic() + RETRY_PAUSE
            raise
        else:
            self._retry_at = math.inf
        finally:  # on a full disk, this is what makes room
            self._site.expire()

    def _imported_fast_samples(self) -> bool:
        history = self._site.history
        if history.segments.last_undo() > self._imports:
            return True

        def fast(segments: Sequence[Segment]) -> bool:
            for segment in segments:
                if segment.source == "import" and segment.sequence > self._imports:
                    with history.noting_damage():
                        if any(history.signal(name).pace == "fast" for name in segment.index["columns"]):
                            return True
            return False

        return history.consistently(fast)
