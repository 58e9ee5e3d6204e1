"""One site: its config, and what it has stored."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from smeltwise.api.advisor import Advisor
from smeltwise.api.declarations import Estimate
from smeltwise.api.reports import Report
from smeltwise.api.signals import Signal
from smeltwise.api.statement import DataQuality, Import
from smeltwise.base.errors import SmeltwiseError, unknown
from smeltwise.base.times import DAY, EARLIEST, LATEST, Grid, local, parse_time, seconds
from smeltwise.config.groups import Group
from smeltwise.config.load import Config, load_config
from smeltwise.storage.history.imports import list_imports
from smeltwise.storage.history.parts import Damaged
from smeltwise.storage.history.store import History
from smeltwise.storage.history.upkeep import expire, merge_if_possible
from smeltwise.storage.models import Models
from smeltwise.windows.daily import close_estimate_days, close_signal_days, summarised_until
from smeltwise.windows.dataset import StoredDataset
from smeltwise.windows.members import former_assets, period_groups, remember_members

if TYPE_CHECKING:
    import pandas as pd


class Site:
    """Times are seconds since 1970, UTC. Opening a site writes nothing."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.zone = config.zone
        self.data_dir = config.site.data_dir
        self.simulated = config.site.simulated
        self.history = History(self.data_dir / "history", config.signals, self.zone, self.simulated)
        self.models = Models(self.data_dir / "models", self.simulated)

    @classmethod
    def open(cls, config: Path | str) -> "Site":
        site = cls(load_config(Path(config)))
        if not site.simulated:  # the twin keeps its own days
            site._check_midnights()
        return site

    def _check_midnights(self) -> None:
        """Under another time zone, stored whole days would be known a day late, and be doubled by a new import."""
        for segment in self.history.segments.list():
            days = []
            with suppress(Damaged, OSError, SmeltwiseError):  # told by whatever reads it
                days = sorted(segment.index["days"]) if segment.source == "import" else []
            for start, midnight in zip(days, Grid(DAY, self.zone).floor(days).tolist(), strict=True):
                if start != midnight:
                    raise SmeltwiseError(
                        f"the daily rows in the history were stored under another `timezone`: in {self.zone.key} "
                        f"a day would start at {local(start, self.zone)}. Set it back, or move "
                        f"{self.history.segments.folder} aside and import the files again"
                    )

    @cached_property
    def estimates(self) -> History:
        """What the advisors said at each live run: a column for each output, with `NAME.low` and `NAME.high`."""
        signals: dict[str, Signal] = {}
        for setup in self.config.advisors.values():
            for output in setup.outputs:
                unit, per = getattr(output, "unit", ""), getattr(output, "per", None)
                signal = Signal(output.name, unit, per=per, max_age=f"{setup.period - 1}s")
                names = (output.name, f"{output.name}.low", f"{output.name}.high")
                signals |= {name: replace(signal, name=name) for name in names}
        return History(self.data_dir / "estimates", signals, self.zone, self.simulated)

    def close_days(self, until: int = LATEST) -> bool:
        """Bring the derived daily figures up to date. True if those of the signals changed.

        The days from the midnight `until` on are left to a later call.
        """
        remember_members(self.history, self.config)
        kinds = dict.fromkeys(group.kind for group in self.config.groups.values())
        groups = [group for kind in kinds for group in self.groups(EARLIEST, LATEST, kind)]
        setups = self.config.advisors.values()
        periods = {o.name: setup.period for setup in setups for o in setup.outputs if isinstance(o, Estimate)}
        close_estimate_days(self.estimates, groups, periods, until)
        changed = close_signal_days(self.history, groups, until)
        for history in (self.history, self.estimates):
            merge_if_possible(history)
        return changed

    def expire(self) -> None:
        """Apply the retention period, but keep the samples of any day whose figures are not yet derived."""
        groups = self.config.groups.values()
        daily = [group for group in groups if group.asset_kind.daily]
        for history, wanted in ((self.history, daily), (self.estimates, groups)):
            expire(history, seconds(self.config.site.retention), summarised_until(history, wanted))

    def period(
        self, start: str | None, end: str | None, span: tuple[int, int] | None = None
    ) -> tuple[int, int]:
        """`--from` and `--to` as typed. What is left out is taken from `span`, by default the whole history's."""
        if start is None or end is None:
            span = span or self.history.span()
        if span is None and (start is None or end is None):
            raise SmeltwiseError(f"there is no history in {self.data_dir}; load some with `smeltwise import`")
        first = parse_time(start, self.zone) if start is not None else (span or (0, 0))[0]
        last = parse_time(end, self.zone) if end is not None else (span or (0, 0))[1]
        if first >= last and span and (start is None or end is None):
            stored = " to ".join(local(moment, self.zone) for moment in span)
            raise SmeltwiseError(f"the history runs from {stored}, outside this period")
        if first >= last:
            raise SmeltwiseError(
                f"the period from {local(first, self.zone)} to {local(last, self.zone)} is empty"
            )
        return first, last

    def now(self) -> int:
        """No period runs past this. A simulated plant may be ahead of the machine's clock."""
        now = int(time.time()) + 1
        return max(now, (self.history.span() or (0, 0))[1]) if self.simulated else now

    def _until(self, start: int, end: int) -> int:
        return end if end <= time.time() else max(start, min(end, self.now()))

    def groups(self, start: int, end: int, kind: str = "pot") -> list[Group]:
        """The groups of one kind, with the assets that have data in the period and have since left the config."""
        return period_groups(self.history, self.config, kind, start, end)

    def imports(self, start: int = EARLIEST, end: int = LATEST) -> list[Import]:
        return [*list_imports(self.history, start, end)]

    def import_files(self, paths: Sequence[Path | str], mapping: Path | str | None = None) -> list[str]:
        """As `smeltwise import`: all the files, or on any error none. Gives the lines of its summary."""
        return self.config.plugins.import_files(
            self, list(map(Path, paths)), Path(mapping) if mapping else None
        )

    def origin(self, start: int, end: int) -> str:
        return "simulated" if self.history.is_simulated(start, end) else "real"

    def describe(self, start: int, end: int) -> str:
        period = f"{local(start, self.zone)} to {local(end, self.zone)} ({self.zone.key})"
        return f"{self.config.site.name}, {period}. From {self.origin(start, end)} data."

    def dataset(self, advisor: str | Advisor, start: int, end: int) -> StoredDataset:
        """For an advisor of the config, by name; or for any advisor, on all groups of its kind."""
        if isinstance(advisor, str):
            setup = self.config.advisor(advisor)
            advisor, groups = setup.advisor, [self.config.groups[name] for name in setup.groups]
        else:
            groups = [group for group in self.config.groups.values() if group.kind == advisor.kind]
        self.close_days()
        return StoredDataset(
            self.history, groups, advisor.inputs, advisor.every, start, self._until(start, end)
        )

    def daily(
        self,
        columns: Sequence[str],
        start: int,
        end: int,
        derived: bool = True,
        kind: str = "pot",
        close: bool = True,
    ) -> "pd.DataFrame":
        """A row for every asset of one kind and every local day that starts in the period.

        Its columns are `day`, `asset`, `group` and `columns`.
        A column is a signal (the day's figure, or the last good sample taken that day, or for a held signal without
        one the value still in force at the day's end), or an estimate's `NAME.mean` or `NAME.coverage`. NaN is no data,
        or a bad value. The assets are those of `groups`.
        With `derived=False`, only the figures that the plant itself gave. With `close=False` nothing is derived
        first, which is quick: the running service does that after each midnight.
        """
        from smeltwise.windows.days import day_table

        if close:
            self.close_days()
        history = self.history if derived else self.history.as_given()
        days = Grid(DAY, self.zone).between(start, self._until(start, end))
        return day_table(history, self.estimates, self.groups(start, end, kind), columns, days)

    def quality(self, columns: Sequence[str], start: int, end: int, kind: str = "pot") -> DataQuality:
        """What `daily` rests on for the same columns and period, and what it leaves out."""
        from smeltwise.windows.left_out import left_out

        self.close_days()
        days, groups = (
            Grid(DAY, self.zone).between(start, self._until(start, end)),
            self.groups(start, end, kind),
        )
        former = former_assets(self.history, self.config, start, end)
        found = left_out(self.history, self.estimates, groups, columns, days, self.now(), former)
        return DataQuality(*found, self.imports(start, end), self.zone, self._made_with())

    def _made_with(self) -> str:
        words, path = f"Made by Smeltwise {version('smeltwise')}", self.config.path
        if path.is_file():
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
            words += f" with the config {path.name}, whose SHA-256 is {digest}"
        return f"{words}. Keep the config and the data folder, to make this report again."

    def report(self, name: str, start: int, end: int) -> Report:
        kinds = self.config.plugins.reports
        if name not in kinds:
            raise SmeltwiseError(unknown("report", name, kinds))
        if (end := self._until(start, end)) <= start:
            raise SmeltwiseError(f"the period from {local(start, self.zone)} has not begun yet")
        report = kinds[name].build(self, start, end, self.config.reports.get(name) or kinds[name].Settings())
        report.origin = report.origin or self.describe(start, end)
        return report
