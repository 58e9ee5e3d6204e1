"""The service's recurring jobs, on APScheduler. A job looks at plant time itself, which may be simulated."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from smeltwise.base.checkpoints import Interrupted
from smeltwise.base.errors import describe

log = structlog.get_logger()


class _Pause(BaseTrigger):
    """Counts from now, not from the last firing: an interval trigger lists all that a clock jump skipped."""

    def __init__(self, seconds: float) -> None:
        self._pause = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._pause


class Schedule:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}  # the jobs whose last run raised, with the cause
        self.beat = time.monotonic()  # when a job was last started
        quiet = logging.getLogger("smeltwise.schedule")
        quiet.setLevel(logging.ERROR)  # a job still running at its next turn is usual here
        defaults = {"coalesce": True, "max_instances": 1, "misfire_grace_time": None}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults, logger=quiet)
        self._stopping = threading.Event()

    def add(self, name: str, job: Callable[[], None], every: float) -> None:
        """Each job has a thread of its own. A failure is logged once, and so is the recovery."""

        def guarded() -> None:
            if self._stopping.is_set():
                return
            self.beat = time.monotonic()
            try:
                job()
            except Interrupted:
                pass
            except Exception as error:
                if name not in self.faults:
                    log.error("a job fails", job=name, cause=describe(error))
                self.faults[name] = describe(error)
            else:
                if self.faults.pop(name, None):
                    log.info("a job works again", job=name)

        self._scheduler.add_executor(ThreadPoolExecutor(1, {"thread_name_prefix": name}), name)
        self._scheduler.add_job(
            guarded, _Pause(every), id=name, executor=name, next_run_time=datetime.now(UTC)
        )

    def start(self) -> None:
        self._scheduler.start()

    def restart_timers(self) -> None:
        """After the machine's clock went back, when jobs would otherwise wait for the old time to come again."""
        for job in self._scheduler.get_jobs():
            job.modify(next_run_time=datetime.now(UTC))

    def pause(self) -> None:
        """Start no more jobs."""
        self._stopping.set()

    def stop(self) -> None:
        self.pause()
        if self._scheduler.running:
            self._scheduler.shutdown(wait=True)
