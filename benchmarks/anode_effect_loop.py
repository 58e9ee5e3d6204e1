"""The twin in closed loop with an advisor's feed boosts, through the real windows and gate, with automation armed.

Stepping through every run would take seconds for each pot-day. So the line runs half a day ahead, to find the first
run at which a pot asks. That run goes through `Rehearsal` for the whole line. A pot that gets a boost or a crew is
then simulated again with it. The runs that are skipped are those at which nothing could be sent; a test holds the
result against a plain loop.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from anode_effect_recording import Action, RecordedSite
from smeltwise import Advisor, Alarm, seconds
from smeltwise.app.testing.stage import GROUP
from smeltwise.testing import Rehearsal
from smeltwise.windows.batches import Windows
from smeltwise.windows.run import advise
from smeltwise.windows.samples import StoredSamples
from smeltwise_anode_effect.standing import raises
from smeltwise_twin.pots.line import PotLine

PERIOD, AHEAD, PLC_DELAY = 15, 12 * 3600, 3  # s
LIMITS = {"min_interval": "10min", "waive": []}  # the other limits are the defaults
INTERLOCKS = ("anode_effect", "tapping", "anode_change")
NAMED = ("empty_hopper", "stuck_breaker", "blocked_feed_hole")  # by the alarms' actions
CREW_MINUTES = 15
GLANCE = 4  # runs; the three between are looked at only beside a risk above `QUIET` of the boost's threshold
QUIET = 0.4


def call_crew(line: PotLine, asset: str) -> None:
    line.call_crew(asset, *NAMED, minutes=CREW_MINUTES)


class _Samples(StoredSamples):
    """The recording is told of boosts by the loop, and forgets nothing."""

    def add(self, *_: Any) -> None: ...

    def forget(self, *_: Any) -> None: ...


@dataclass
class Loop:
    site: RecordedSite
    advisor: Advisor
    crew: bool = False
    said: dict[str, np.ndarray] = field(default_factory=dict)  # each output, as pots x runs
    calls: int = 0

    def run(self) -> "Loop":
        history, spec = self.site.history, self.site.history.spec
        shape = spec.pots, (history.end - spec.start) // PERIOD
        self.said = {output.name: np.full(shape, np.nan, np.float32) for output in self.advisor.outputs}
        options = {"properties": spec.properties, "commands": {"feed_boost": LIMITS}, "mode": "auto"}
        with Rehearsal(self.advisor, spec.assets, spec.start - 1, **options) as self._rehearsal:
            self._group = self._rehearsal.config.groups[GROUP]
            self._open = np.zeros(shape, bool)
            for start in range(spec.start, history.end, AHEAD):
                history.run(end := min(start + AHEAD, history.end))
                self._stretch((start - spec.start) // PERIOD, (end - spec.start) // PERIOD)
        history.store_daily()
        return self

    def _stretch(self, first: int, end: int) -> None:
        history, pots = self.site.history, range(self.site.history.spec.pots)
        self._look_ahead(pots, first, end)
        actions: list[list[Action]] = [[] for _ in pots]
        asks, calls = np.array([self._next(pot, first, end) for pot in pots]).T
        while (run := min(asks.min(), calls.min())) < end:
            moment = history.spec.start + PERIOD * run
            done = [(pot, call_crew) for pot in np.flatnonzero(calls == run)]
            self.calls += len(done)
            for pot in self._through_the_gate(moment) if asks.min() == run else ():
                history.boosts[pot].append(moment)
                done.append((pot, PotLine.boost))
            for pot, act in done:
                actions[pot].append((moment + PLC_DELAY, act))
            for pot in (changed := {pot for pot, _ in done}):
                history.run_again(pot, actions[pot])
                self._look_ahead([pot], run + 1, end)
            for pot in {*changed, *np.flatnonzero(asks == run)}:
                asks[pot], calls[pot] = self._next(pot, run + 1, end)

    def _through_the_gate(self, moment: int) -> list[int]:
        history, rehearsal = self.site.history, self._rehearsal
        rehearsal._plant.samples = _Samples(history, self._group, history.spec.assets)
        rehearsal.clock.set(moment - 1)
        before = len(rehearsal.writes)
        rehearsal.run_until(moment)
        return [history.spec.position(write.asset) for write in rehearsal.writes[before:]]

    def _next(self, pot: int, first: int, end: int) -> tuple[int, int]:
        """The pot's next run that asks and might pass the gate, and its next alarm; `end` for none."""
        spec, boosts = self.site.history.spec, self.site.history.boosts[pot]
        limits = self._group.commands["feed_boost"][spec.assets[pot]]
        free = [t + limits.min_interval for t in boosts[-1:]]
        free += [t + 86400 for t in boosts[-limits.max_per_day :][:1] if len(boosts) >= limits.max_per_day]
        soonest = max([first, *((time - spec.start) // PERIOD for time in free)])
        asks = soonest + np.flatnonzero(
            (self.said["feed_boost"][pot, soonest:end] > 0) & self._open[pot, soonest:end]
        )
        calls, since = [end], max(0, first - AHEAD // PERIOD)
        for alarm in (o for o in self.advisor.outputs if isinstance(o, Alarm) and self.crew):
            delays = seconds(alarm.on_delay) // PERIOD, seconds(alarm.off_delay) // PERIOD
            rows, low, beyond = raises(self.said[alarm.name][pot, since:end], np.array([0.5]), *delays)
            calls += [row for row in since + rows[beyond > low] if row >= first]
        return min([end, *asks[:1]]), min(calls)

    def _look_ahead(self, pots: Any, first: int, end: int) -> None:
        """What the advisor would say of these pots if nothing more were done to them."""
        if first >= end:
            return
        spec, shape = self.site.history.spec, (len(pots), end - first)
        samples = StoredSamples(self.site.history, self._group, [spec.assets[pot] for pot in pots])
        asset, run = (part.ravel() for part in np.indices(shape))
        moments = spec.start + PERIOD * (first + run)
        windows = Windows(samples, self.advisor.inputs, asset, moments)
        said = {name: np.full(len(run), np.nan, np.float32) for name in self.said}

        def ask(wanted: np.ndarray) -> None:
            rows = np.flatnonzero(wanted & (windows.causes == ""))
            for some in np.array_split(rows, 1 + len(rows) // 4000) if len(rows) else ():
                for name, value in advise(self.advisor, windows.cut(some, self.advisor.inputs)).items():
                    said[name][some] = value.value

        glanced = (run % GLANCE == 0) | ("ae_risk" not in said)
        ask(glanced)
        if "ae_risk" in said:
            before = np.arange(len(run)) - run % GLANCE
            after = np.minimum(before + GLANCE, (asset + 1) * shape[1] - 1)
            quiet = said["ae_risk"] < QUIET * 2 * self.advisor.settings.boost_cost
            said = {name: values[before] for name, values in said.items()}
            ask(~glanced & ~(quiet[before] & quiet[after]))
        for name, values in said.items():
            self.said[name][pots, first:end] = values.reshape(shape)
        locked = sum(samples.at(name, asset, moments)[0] for name in INTERLOCKS)
        self._open[pots, first:end] = (locked == 0).reshape(shape)
