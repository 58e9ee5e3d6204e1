"""A replay gives the same file however it is cut into blocks, and however often it is stopped."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from smeltwise import Alarm
from smeltwise.api.alarm_delays import AlarmDelays
from smeltwise.learning import replay
from support.commands import smeltwise
from support.sites import LINE, T0, make_site, store

WATCH = """
class Watch(Advisor):
    name = "watch"
    every = "1min"
    inputs = (Input("cell_voltage", "1min", "1min"),)
    outputs = (Estimate("volts"), Alarm("high", "low", "Look at the pot", on_delay="3min", off_delay="5min"))

    def advise(self, batch):
        with open(os.environ["CALLS"], "a") as calls:
            calls.write(f"{batch.rows}\\n")
        if batch.time.max() >= np.datetime64(os.environ.get("STOP_AT", "2099")):
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
        volts = batch["cell_voltage"][:, 0]
        reasons = np.where(volts > 4.2, '=high, "very"\\nhigh', "")
        return {"volts": Value(volts, reason=reasons), "high": Value(volts > 4.2, reason=reasons)}
"""
MINUTES = 600


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = make_site(tmp_path, LINE + "[advisors.watch]", watch=WATCH)
    for shift, asset in enumerate(("101", "102")):
        volts = 4.1 + 0.2 * np.sin(np.arange(MINUTES) / 9 + shift)
        store(site, asset, T0 + 60 * np.arange(MINUTES), cell_voltage=volts)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setattr(replay, "BLOCK_CELLS", 1)
    monkeypatch.setattr(replay, "SHORTEST_BLOCK", 1920)
    return site


def run(site, name="out.csv"):
    """The command's result, the file, and how many rows the advisor worked out."""
    calls, out = site.config.path.with_name("calls"), site.config.path.with_name(name)
    calls.write_text("")
    finished = smeltwise("replay", "watch", "--out", out, config=site.config.path)
    return finished, out, sum(map(int, calls.read_text().split()))


def stop_half_way(site, signal):
    command = "import smeltwise.learning.replay as r; r.BLOCK_CELLS, r.SHORTEST_BLOCK = 1, 1920\n"
    command += "import smeltwise.app.cli as cli; cli.main()"
    stop = {
        "STOP_AT": str(np.datetime64(T0 + 30 * MINUTES, "s")),
        "SIGNAL": str(signal),
        "LOKY_MAX_CPU_COUNT": "1",
    }
    arguments = sys.executable, "-c", command, "replay", "watch", "--out", "out.csv"
    return subprocess.run(
        arguments, cwd=site.config.path.parent, env=os.environ | stop, capture_output=True, text=True
    )


def test_blocks_change_nothing_and_both_formats_hold_the_same(site, monkeypatch):
    cut = run(site)[1].read_bytes()
    monkeypatch.setattr(replay, "BLOCK_CELLS", 10**6)
    assert run(site)[1].read_bytes() == cut
    text, table = pd.read_csv(run(site)[1]), pd.read_parquet(run(site, "out.parquet")[1])
    np.testing.assert_array_equal(text["value"].astype(np.float32), table["value"])
    assert (pd.to_datetime(text["time"]) == table["time"]).all() and table["time"].is_monotonic_increasing
    alarms = table.query("name == 'high' and asset == '101'")
    assert alarms["value"].tolist() == [1, 0] * 11
    assert (alarms["reason"].notna() == (alarms["value"] == 1)).all()
    assert set(table["reason"].dropna()) == {'=high, "very"\nhigh'}
    assert set(text["reason"].dropna()) == {'\'=high, "very"\nhigh'}


@pytest.mark.parametrize("signal", [2, 9])
def test_a_stopped_replay_goes_on_where_it_was(site, signal):
    _, whole, rows = run(site, "whole.csv")
    stopped = stop_half_way(site, signal)
    assert stopped.returncode and (signal == 9 or "same command again" in stopped.stderr)
    assert not whole.with_name("out.csv").exists()
    finished, out, rest = run(site)
    assert out.read_bytes() == whole.read_bytes()
    assert 0.5 <= rest / rows < 0.6 and "of the work was kept" in finished.out
    assert not list(out.parent.glob("*unfinished"))


@pytest.mark.parametrize("change", ["import", "config", "code"])
def test_nothing_is_kept_once_what_it_rested_on_has_changed(site, change):
    rows = run(site)[2]
    stop_half_way(site, 9)
    if change == "import":
        store(site, "101", [T0], cell_voltage=4.0)
    else:
        [file] = site.config.path.parent.rglob("*.toml" if change == "config" else "watch.py")
        file.write_text(file.read_text() + ('\nmode = "advise"\n' if change == "config" else "\nLIMIT = 2\n"))
    finished, out, again = run(site)
    assert again == rows and "was kept" not in finished.out
    assert not list(out.parent.glob("*unfinished"))


def test_two_replays_do_not_write_one_file(site):
    with FileLock(site.config.path.with_name("out.csv.unfinished") / "lock"):
        assert "another replay" in run(site)[0].err


@given(
    st.lists(st.tuples(*[st.sampled_from([0, 0, 0, 1, 1, np.nan])] * 2), min_size=1, max_size=60),
    st.integers(0, 60),
)
def test_skipping_quiet_runs_changes_no_alarm(conditions, cut):
    conditions, times = np.array(conditions, float), 15 * np.arange(len(conditions))
    each, many = (AlarmDelays(Alarm("a", on_delay="15s", off_delay="30s"), 2, 15) for _ in range(2))
    expected = [~np.isnan(each.step(time, row)) for time, row in zip(times, conditions, strict=True)]
    parts = [many.changes(times[part], conditions[part]) for part in (slice(cut), slice(cut, None))]
    np.testing.assert_array_equal(np.concatenate(parts), expected)


ASKING = """
class Asking(Advisor):
    name = "asking"
    every = "1min"
    inputs = (Input("cell_voltage", "1min", "1min", peers="commands"),)
    outputs = (Command("feed_boost"), Alarm("high", "low", "Look at the pot"))

    def advise(self, batch):
        one = np.ones(batch.rows)
        full = Value(3 * one, 2 * one, 4 * one, "lean", one, "effects")
        return {"feed_boost": full if batch.peers is None else 0 * one, "high": full}
"""


def test_an_alarm_has_only_its_reason_and_a_command_that_is_held_back_has_none(tmp_path):
    site = make_site(tmp_path, LINE + "[advisors.asking]", asking=ASKING)
    store(site, "101", T0 + np.arange(0, 300, 10), cell_voltage=4.0)
    whole = replay.Replay.of(site, "asking", T0 + 60, T0 + 120)
    whole = replace(whole, columns={output.name: output for output in whole.advisor.outputs})
    [rows] = whole.rows(map(whole.cells, whole.blocks()))
    said = rows.drop_columns(["time", "asset"]).to_pylist()
    assert [{key: part for key, part in row.items() if part is not None} for row in said] == [
        {"name": "feed_boost", "value": 0},
        {"name": "high", "value": 1, "reason": "lean"},
    ]
