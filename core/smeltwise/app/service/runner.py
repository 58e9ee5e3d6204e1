"""Runs one advisor when it is due, in its own process, and starts that again with back-off when it fails."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import structlog

from smeltwise.api.batch import Batch, Value
from smeltwise.app.service.live import LiveSamples
from smeltwise.app.service.process import AdvisorProcess, Failed
from smeltwise.app.service.recorder import Recorder
from smeltwise.app.service.turns import Turns
from smeltwise.app.service.worker import Assignment
from smeltwise.base.errors import CannotRun, SmeltwiseError, describe
from smeltwise.base.times import Grid, seconds
from smeltwise.config.advisors import AdvisorSetup
from smeltwise.learning.findings import Findings
from smeltwise.site import Site
from smeltwise.windows.batches import Windows
from smeltwise.windows.moment import run_at
from smeltwise.windows.run import Run

LOAD_DEADLINE = 120
LONGEST_BACK_OFF = 15  # seconds; however long a fault has lasted, warnings are back soon after it
RERUN_PERIOD = (
    600  # an advisor this slow runs its last moment again for late data, a new model or a new state
)
log = structlog.get_logger()


@dataclass(frozen=True)
class AdvisorStatus:
    name: str
    fault: str = ""  # why it says nothing at all
    model: str | None = None
    last_run: int | None = None  # plant time
    seconds: float = 0.0  # what the last run took, windows included
    runs: int = 0
    missed: int = 0
    failures: int = 0


class Runner:
    def __init__(
        self,
        site: Site,
        setup: AdvisorSetup,
        recorders: Mapping[str, Recorder],
        publish: Callable[[Run], None],
        fit: Callable[[str], Sequence[str]] = lambda group: (),
        turns: Turns | None = None,
    ) -> None:
        """`fit` gives a group's assets that are in normal operation now, which a slow advisor's moment cannot tell."""
        self.setup, self._fit = setup, fit
        self._served: dict[str, set[str]] = {}  # by group: those that have been fit ever since its last run
        self.status = AdvisorStatus(setup.name)
        self.findings = Findings()
        self._site, self._publish = site, publish
        self._samples = [LiveSamples(recorders[name]) for name in setup.groups]
        self._turns, self._recorders = turns or Turns(), [recorders[name] for name in setup.groups]
        self._generations: list[int] = []  # of the recorders, when their history was read
        self._grid = Grid(setup.period, site.zone)
        self._process: AdvisorProcess | None = None
        self._warm = self._stopped = self._again = False
        self._fault = ""  # of the process, until it has answered again
        self._failures_in_a_row, self._retry_at = 0, 0.0
        self._lock = threading.Lock()

    def data_changed(self) -> None:
        self._again = self.setup.period >= RERUN_PERIOD

    def follow(self, group: str, fit: Sequence[str]) -> None:
        """An asset that is back in normal operation does not wait for tomorrow."""
        if (served := self._served.get(group)) is not None:
            self._again |= not served.issuperset(fit)
            served.intersection_update(fit)

    def tick(self, now: int | None) -> None:
        """Run the latest moment up to `now`, unless that is done. Without a time, only get the process ready."""
        with self._lock:
            before = self.status
            fault = self._get_ready()
            moment = None if now is None else int(self._grid.floor(now))
            changed = (fault, self.status.model) != (before.fault, before.model) or (
                self._fault and not fault
            )
            if moment is None or self._stopped or (not fault and self._outdated_by_reading(moment)):
                self.status = replace(self.status, fault=fault)
            elif moment != before.last_run or changed or self._again:
                self._again = False
                self._run(moment, fault)
            if self.status.fault != before.fault and not self._stopped:
                if self.status.fault:
                    log.warning("advisor unavailable", advisor=self.setup.name, cause=self.status.fault)
                else:
                    log.info("advisor is back", advisor=self.setup.name)

    def _outdated_by_reading(self, moment: int) -> bool:
        """Read the history that the windows need, unless that is done. The shortest period reads first.

        True if a later moment came during the first reading. After that a moment is always run, as imports that
        follow each other closely must not silence the advisor.
        """
        if (generations := [recorder.generation for recorder in self._recorders]) == self._generations:
            return False
        with self._turns.taking(self.setup.period):
            for samples in self._samples:
                count = len(samples.assets)
                Windows(samples, self.setup.advisor.inputs, np.arange(count), np.full(count, moment))
        first, self._generations = not self._generations, generations
        return first and all(self._grid.floor(recorder.time) > moment for recorder in self._recorders)

    def _run(self, moment: int, fault: str) -> None:
        started, status = time.monotonic(), self.status
        for samples in self._samples:
            fit: Sequence[str] = ()
            if self.setup.period >= RERUN_PERIOD:
                self._served[samples.group.name] = set(fit := self._fit(samples.group.name))
            run = run_at(self.setup, samples, moment, fault or self._advise, status.model, fit)
            self._publish(replace(run, doubt=self.findings.doubts(run.model, run.assets)))
        skipped = (
            0
            if status.last_run is None
            else int(self._grid.index(moment) - self._grid.index(status.last_run)) - 1
        )
        if self._process and self._fault and not fault:
            self._fault = ""
        self.status = replace(
            self.status,
            fault=fault or self._fault,
            last_run=moment,
            seconds=time.monotonic() - started,
            runs=status.runs + 1,
            missed=status.missed + max(0, skipped),
        )

    def _get_ready(self) -> str:
        """Have a process with the active model, or say why there is none."""
        try:
            version = self._site.models.version_for(self.setup.advisor)
        except SmeltwiseError as error:
            self._end_process()
            self.status = replace(self.status, model=None)
            return str(error)
        if version != self.status.model:
            self._end_process()
            self.status, self._retry_at = replace(self.status, model=version), 0.0
        if self._process and not self._process.alive:
            self._fail("its process died between runs")
        if self._process is None and time.monotonic() >= self._retry_at and not self._stopped:
            config = self._site.config
            assignment = Assignment(
                config.plugins.provider["register_advisors", self.setup.name],
                config.site.plugins_dir,
                self.setup.name,
                dict(self.setup.table.model_extra or {}),
                config.path.parent,
                self._site.models.folder,
                version,
            )
            try:
                self._process, self._warm = AdvisorProcess(self.setup.table.memory_mb), False
                self._process.ask(LOAD_DEADLINE, "load", assignment)
            except (SmeltwiseError, OSError) as error:
                self._fail(describe(error))
        return "" if self._process else self._fault

    def _advise(self, batch: Batch) -> Mapping[str, Value]:
        if self._process:
            try:
                grace = 0 if self._warm else seconds(self.setup.advisor.warm_up)
                said: Mapping[str, Value] = self._process.ask(self.setup.deadline + grace, "advise", batch)
                self._warm, self._failures_in_a_row = True, 0
                return said
            except Failed as error:
                self._fail(str(error))
        raise CannotRun(self._fault)

    def what_if(self, batch: Batch, changes: Mapping[str, float]) -> dict[str, float]:
        if not self._lock.acquire(timeout=5):
            raise SmeltwiseError(f"{self.setup.name} is busy; try again")
        try:
            if not self._process:
                raise SmeltwiseError(f"{self.setup.name} is unavailable: {self.status.fault}")
            return dict(self._process.ask(self.setup.deadline, "what_if", batch, dict(changes)))
        finally:
            self._lock.release()

    def _fail(self, cause: str) -> None:
        self._end_process()
        self._fault = cause
        self._retry_at = time.monotonic() + min(2 ** min(self._failures_in_a_row, 10), LONGEST_BACK_OFF)
        self._failures_in_a_row += 1
        self.status = replace(self.status, failures=self.status.failures + 1)

    def _end_process(self) -> None:
        if process := self._process:
            self._process = None
            process.close()

    def stop(self) -> None:
        self._stopped = True
        while not self._lock.acquire(timeout=0.2):
            if process := self._process:
                process.kill()
        self._end_process()
        self._lock.release()
