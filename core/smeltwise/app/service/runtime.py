"""Puts the service together, and takes it apart again in the right order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version

import structlog

from smeltwise.api.signals import split_column
from smeltwise.app.service.acknowledging import Acknowledging
from smeltwise.app.service.latest import Latest
from smeltwise.app.service.links import Links
from smeltwise.app.service.live_plant import LivePlant
from smeltwise.app.service.maintenance import Maintenance
from smeltwise.app.service.memory import release_freed
from smeltwise.app.service.outputs import OutputTags
from smeltwise.app.service.recorder import Recorder
from smeltwise.app.service.reviews import Reviews
from smeltwise.app.service.runner import AdvisorStatus, Runner
from smeltwise.app.service.sampler import Sampler
from smeltwise.app.service.schedule import Schedule
from smeltwise.app.service.sources import KeptSource
from smeltwise.app.service.tags import GroupTags
from smeltwise.app.service.turns import Turns
from smeltwise.app.service.watch import Watch
from smeltwise.base.clock import Clock
from smeltwise.base.times import DAY, Grid
from smeltwise.config.advisors import showable
from smeltwise.config.changes import differences, flattened
from smeltwise.config.groups import Group
from smeltwise.config.orphans import note_outputs
from smeltwise.control.control import Control
from smeltwise.site import Site
from smeltwise.storage.records.database import Database
from smeltwise.storage.site_lock import hold_site
from smeltwise.windows import state
from smeltwise.windows.run import Run
from smeltwise.windows.spans import spans_needed, thinning

FLUSH_EVERY = 15  # seconds; what a crash can cost the history
BEHIND_ADVICE = ("connections.", "groups.", "signals.", "advisors.")  # config keys
log = structlog.get_logger()


class Runtime:
    def __init__(self, site: Site, clock: Clock | None = None) -> None:
        self.site, self.config = site, site.config
        self.links = Links(site.config)
        self.recorders = {name: self._recorder(group) for name, group in site.config.groups.items()}
        self.schedule, self.turns = Schedule(), Turns()
        self.sampler = Sampler(
            site, self.links, self.recorders, clock, self.schedule.restart_timers, self._data_changed
        )
        self.clock = self.sampler.clock
        self.latest = Latest(site, self.clock, self.links.link)
        self.plant = LivePlant(site, self.links, self.recorders, self.latest, self.clock)
        self.runners = {
            name: Runner(site, setup, self.recorders, self._publish, self._fit, self.turns)
            for name, setup in site.config.advisors.items()
        }
        self.maintenance = Maintenance(site, self.recorders, self.latest, self._data_changed)
        self._outputs = [
            (
                self.links.connections[name],
                OutputTags(site, group, self.latest, self.links.nodes[name].outputs),
            )
            for group in site.config.groups.values()
            if (name := group.connection)
        ]

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The site is held and its records are open. Nothing runs before `start`."""
        with ExitStack() as stack:
            stack.enter_context(hold_site(self.site.data_dir))
            note_outputs(self.site.data_dir, showable(self.config.advisors, self.config.signals))
            self.database = Database.open(self.config)
            stack.callback(self.database.close)
            self.control = Control(self.config, self.database, self.plant, self.clock)
            self.engine = self.control.engine
            self.control.start()
            self._events = stack.enter_context(self.engine.events.subscribe())
            self.reviews = Reviews(self.site, self.runners, self.engine)
            self.sources = {
                name: KeptSource(self.config.path, name, settings, self.engine)
                for name, settings in self.config.sources.items()
                if settings.every
            }
            stack.callback(self._stop)
            yield

    def advisors(self) -> list[AdvisorStatus]:
        broken = [AdvisorStatus(name, cause) for name, cause in self.config.broken.items()]
        return [runner.status for runner in self.runners.values()] + broken

    def follow_states(self, now: int) -> None:
        for name, recorder in self.recorders.items():
            states, disturbed = self.plant.state(name)
            line = state.line_disturbed(states, disturbed)
            known = line or not any(map(recorder.tags.lost, recorder.group.asset_kind.line_signals))
            causes = state.state_causes(recorder.group, states, disturbed).tolist()
            self.engine.follow(name, now, causes, line if known else None)
            self.latest.follow(name, causes)
            fit = [asset for asset, cause in zip(recorder.group.assets, causes, strict=True) if not cause]
            for runner in self.runners.values():
                runner.follow(name, fit)

    def _fit(self, group: str) -> list[str]:
        found = zip(self.config.groups[group].assets, *self.plant.state(group), strict=True)
        return [asset for asset, state, disturbed in found if not state and not disturbed]

    def _recorder(self, group: Group) -> Recorder:
        signals = self.config.signals
        tags = GroupTags(group, self.links.nodes[group.connection].read if group.connection else (), signals)
        needs = spans_needed(self.config, group), thinning(self.config, group)
        return Recorder(self.site.history, group, tags, *needs)

    def _audit_start(self) -> None:
        facts = {"version": version("smeltwise"), "simulated": self.site.simulated}
        self.engine.record("service", "start", detail=facts | {"epoch": self.database.leader.epoch})
        config, last = flattened(self.config), self.control.audit.last("service", "config")
        if last is None:
            self.engine.record("service", "config", "first", {"config": config})
        elif changes := differences(last.details["config"], config):
            if any(key.startswith(BEHIND_ADVICE) for key in changes):
                self.engine.ask(self.engine.policy.withdraw_all, "the config has changed")
            self.engine.record("service", "config", "changed", {"config": config, "changes": changes})

    def start(self) -> None:
        self._audit_start()
        for plugin in self.config.plugins.found.values():
            if plugin.failure:
                log.error("a plugin failed", plugin=plugin.name, cause=plugin.failure)
        for name, runner in self.runners.items():
            self.schedule.add(f"advisor {name}", partial(self._run, runner), 0.5)
        self.schedule.add("outputs", self._follow_events, 0.25)
        self.schedule.add("engine", self._with_time(lambda _: self.engine.tick()), 1)
        self.schedule.add("outcomes", self._with_time(lambda _: self.control.poll()), 1)
        self.schedule.add("states", self._with_time(self.follow_states), 2)
        self.schedule.add("acknowledging", Acknowledging(self.config, self.links, self.engine).poll, 0.25)
        self.schedule.add("watch", Watch(self).poll, 2)
        self.schedule.add("recording", self.maintenance.flush, FLUSH_EVERY)
        self.schedule.add("merging", self.turns.taking()(self.maintenance.merge), 60)
        self.schedule.add("memory", release_freed, 5)
        self.schedule.add("days", self._with_time(self.turns.taking()(self.maintenance.catch_up)), 1)
        self.schedule.add("reviews", self._with_time(self._review), 5)
        for name, source in self.sources.items():
            self.schedule.add(f"source {name}", self._with_time(source.poll), 1)
        self.links.start()
        self.sampler.start()
        self.schedule.start()

    def _stop(self) -> None:
        with ExitStack() as steps:  # each is taken, last first, whatever the others do
            steps.callback(self.maintenance.flush)
            steps.callback(self.database.step_down)
            steps.callback(self.links.stop)
            steps.callback(self._show_nothing)
            steps.callback(self.sampler.stop)
            steps.callback(self.control.close)
            steps.callback(self.engine.record, "service", "stop")
            steps.callback(self.schedule.stop)
            steps.callback(self.reviews.stop)
            for source in self.sources.values():
                steps.callback(source.stop)
            for runner in self.runners.values():
                steps.callback(runner.stop)
            self.schedule.pause()
            self.turns.stop()
            self.control.actions.stop()  # first, as the jobs may take long to end

    def _with_time(self, job: Callable[[int], None]) -> Callable[[], None]:
        return lambda: None if (now := self.sampler.time) is None else job(now)

    def _run(self, runner: Runner) -> None:
        now, setup = self.sampler.time, runner.setup
        daily = any(self.config.signals[window.signal].pace == "daily" for window in setup.advisor.inputs)
        if now is not None and daily and self.maintenance.day != Grid(DAY, self.site.zone).floor(now):
            now = None  # yesterday's figures are still being derived
        runner.tick(now)

    def _review(self, now: int) -> None:
        if self.maintenance.day is not None:
            self.reviews.review(now, self.maintenance.day)

    def _data_changed(self) -> None:
        for runner in self.runners.values():
            runner.data_changed()

    def _publish(self, run: Run) -> None:
        self.latest.put(run)
        self.control.take(run)

    def _follow_events(self) -> None:
        """An alarm or advice goes to its tag at once, and all else within a second."""
        self._events.take(timeout=0.7)
        self._show()

    def _show(self) -> None:
        """Each call also keeps the heartbeat going. While the database is away, warnings go on."""
        leader = self.database.leader
        if leader.superseded:
            self.links.stop()
        if leader.superseded or (leader.doubt and not self.engine.journal.error):
            return
        shown = self.engine.shown()
        for connection, tags in self._outputs:
            connection.show(tags.changes(shown))

    def _show_nothing(self) -> None:
        """Leave no estimate or advice standing on the PLC; an alarm keeps its state, marked as not valid."""
        if self.database.leader.superseded:  # the tags are the other instance's now
            return
        self.latest.runs.clear()
        shown = self.engine.shown()
        alarms = {key: shown[key] for key in shown if not split_column(key[1])[0].endswith("_advice")}
        for connection, tags in self._outputs:
            connection.show(tags.changes(alarms))
