"""The service's long work on the history: its order at the start, and what a stop leaves of it."""

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from smeltwise.app.service.maintenance import Maintenance
from smeltwise.app.service.recorder import Recorder
from smeltwise.app.service.runner import Runner
from smeltwise.app.service.tags import GroupTags
from smeltwise.app.service.turns import Turns
from smeltwise.base.checkpoints import Interrupted, at_checkpoints, checkpoint
from smeltwise.storage.history.upkeep import MERGE_COUNT, merge_segments
from smeltwise.windows import daily
from support.sites import DAY, LINE, T0, make_site, store

HOURLY = """
class Hourly(Advisor):
    name = "hourly"
    every = "15s"
    inputs = (Input("cell_voltage", "1min", "1h", agg="mean"),)
    outputs = (Estimate("hourly"),)

    def advise(self, batch):
        return {"hourly": np.nanmean(batch["cell_voltage"], axis=1)}
"""


@pytest.fixture
def site(tmp_path):
    """Five days of recorded samples before T0, each day at its own voltage."""
    site = make_site(tmp_path, LINE + "[advisors.hourly]", site='retention = "1d"', hourly=HOURLY)
    for day in range(5):
        start = T0 + (day - 5) * DAY
        store(site, "101", np.arange(start, start + DAY, 20), "live", cell_voltage=3 + day / 4)
    return site


def means(site):
    return site.history.read(["101"], "mean_voltage")["value"].tolist()


def maintenance(site):
    return Maintenance(site, {}, SimpleNamespace(flush=lambda: None), lambda: None)


def test_the_running_day_is_left_until_it_has_ended(site):
    chores = maintenance(site)
    chores.catch_up(T0 - 1)
    assert means(site) == [3, 3.25, 3.5, 3.75]
    chores.catch_up(T0)
    assert means(site) == [3, 3.25, 3.5, 3.75, 4]


def test_a_stop_keeps_the_figures_so_far_and_the_samples_of_the_rest(site, monkeypatch):
    def figures(history, group, assets, edges):
        derived.append(int(edges[0] - T0) // DAY)
        if len(derived) == 2:
            turns.stop()
        return plain(history, group, assets, edges)

    turns, derived, plain, chores = Turns(), [], daily.signal_figures, maintenance(site)
    monkeypatch.setattr(daily, "signal_figures", figures)
    monkeypatch.setattr(daily, "CHUNK_SAMPLES", 3.5 * DAY / 20)  # one day of the three pots
    with pytest.raises(Interrupted), turns.taking():
        chores.catch_up(T0)
    assert means(site) == [3, 3.25] and chores.day is None
    maintenance(site).catch_up(T0)
    assert means(site) == [3, 3.25, 3.5, 3.75, 4] and derived == [-5, -4, -3, -2, -1]


def test_a_stop_gives_up_a_merge_and_loses_nothing(tmp_path):
    site, turns = make_site(tmp_path), Turns()
    for second in range(MERGE_COUNT):
        store(site, "101", [T0 + second], "live", cell_voltage=4)
    turns.stop()
    with pytest.raises(Interrupted), turns.taking():
        merge_segments(site.history)
    assert len(site.history.segments.list()) == len(site.history.read(["101"], "cell_voltage")) == MERGE_COUNT


def test_work_waits_for_more_urgent_work():
    def later():
        with turns.taking(60):
            started.set()
            checkpoint()
            done.append("later")

    turns, started, done = Turns(), threading.Event(), []
    with turns.taking(15):
        (thread := threading.Thread(target=later)).start()
        started.wait()
        thread.join(0.1)
        checkpoint()
        done.append("urgent")
    thread.join()
    assert done == ["urgent", "later"]


def test_the_first_run_is_for_the_moment_at_which_the_history_has_been_read(site):
    def a_minute_passes():
        recorder.time = T0 + 60

    group, runs = site.config.groups["line1"], []
    recorder = Recorder(site.history, group, GroupTags(group, (), site.config.signals), {})
    slow = SimpleNamespace(taking=lambda rank: at_checkpoints(a_minute_passes))
    runner = Runner(site, site.config.advisors["hourly"], {"line1": recorder}, runs.append, turns=slow)
    try:
        for now in (T0, T0 + 60, T0 + 75):
            runner.tick(now)
    finally:
        runner.stop()
    assert [(run.time - T0, run.values["hourly"].value[0]) for run in runs] == [(60, 4), (75, 4)]
    assert runner.status.missed == 0


def test_imports_that_come_faster_than_the_history_is_read_do_not_silence_an_advisor(site):
    def slow_turn(rank):
        recorder.time, recorder.generation = recorder.time + 30, recorder.generation + 1
        return nullcontext()

    group, runs = site.config.groups["line1"], []
    recorder = Recorder(site.history, group, GroupTags(group, (), site.config.signals), {})
    turns, recorder.time = SimpleNamespace(taking=slow_turn), T0
    runner = Runner(site, site.config.advisors["hourly"], {"line1": recorder}, runs.append, turns=turns)
    try:
        for _ in range(3):
            runner.tick(recorder.time)
    finally:
        runner.stop()
    assert [run.time - T0 for run in runs] == [30, 60] and runner.status.missed == 1


def test_an_imported_state_does_not_wait_for_an_advisor_that_reads(tmp_path):
    chores, turns = maintenance(site := make_site(tmp_path)), Turns()
    chores.catch_up(T0)
    store(site, "101", [T0], operating_state=2)
    with turns.taking(DAY):
        (thread := threading.Thread(target=turns.taking()(chores.catch_up), args=(T0 + 5,))).start()
        thread.join(20)
        assert not thread.is_alive()
