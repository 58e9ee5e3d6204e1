"""Live windows against those that a replay cuts from the recorded history."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from smeltwise import Input, Rows
from smeltwise.app.service.live import LiveSamples
from smeltwise.app.service.recorder import RECENT_ROWS, Recorder
from smeltwise.app.service.tags import GroupTags
from smeltwise.windows.batches import Windows
from smeltwise.windows.dataset import StoredDataset
from smeltwise.windows.samples import StoredSamples
from smeltwise.windows.spans import thinning
from support.sites import DAY, T0, make_site, store

NAMES = [
    "cell_voltage",
    "line_current",
    "anode_current",
    "voltage_setpoint",
    "bath_temperature",
    "noise",
    "alumina_sample",
]
CONFIG = """
[connections.plc]
url = "opc.tcp://127.0.0.1:1"
[signals.alumina_sample]
delay = "1min"
[groups.line1]
assets = ["101..103"]
connection = "plc"
properties = { nominal_current = 400, anodes = 2, recovery_time = 2 }
[groups.line1.tags]
""" + "\n".join(f'{name} = "nsu=urn:plant;s={{asset}}.{name}"' for name in NAMES)
INPUTS = (
    Input("cell_voltage", "3s", "1min"),
    Input("pseudo_resistance", "15s", "20min", agg="mean", optional=True),
    Input("cell_voltage", "15min", "1h", name="coarse", agg="std", optional=True),
    Input("anode_current", "10s", "2min", agg="max", optional=True),
    Input("voltage_setpoint", "1min", "10min", optional=True),
    Input("bath_temperature", "1min", "3min", optional=True),
    Input("alumina_sample", last=3, optional=True),
)
USUAL = np.array([4, 400, 20, 20, 4, 960, 15, 2.5], np.float32)[:, None].repeat(3, axis=1)


def start(site, now, thinning=None):
    group = site.config.groups["line1"]
    tags = GroupTags(group, site.config.nodes("plc").read, site.config.signals)
    slow = [name for name, signal in site.config.signals.items() if signal.pace != "fast"]
    recorder = Recorder(site.history, group, tags, dict.fromkeys(slow, 400 * DAY), thinning)
    recorder.start(now)
    return recorder


@pytest.mark.parametrize("seed", range(3))
def test_a_live_run_sees_what_a_replay_of_its_history_sees(tmp_path, seed):
    site, random = make_site(tmp_path, CONFIG), np.random.default_rng(seed)
    now = T0 + DAY - 1200
    store(site, "101", np.arange(now - 900, now, 3), cell_voltage=4.1, line_current=400)
    recorder, values, bad = start(site, now), USUAL.copy(), np.zeros(USUAL.shape, bool)
    samples, live = LiveSamples(recorder), {}
    while now < T0 + DAY + 1500:
        now += int(random.choice([1, 2, 100], p=[0.947, 0.05, 0.003]))
        moves = random.random(values.shape) < np.array([1, 1, 1, 1, 0.005, 0.2, 0, 0.005])[:, None]
        values = np.where(moves, USUAL * random.normal(1, 0.01, values.shape), values).astype(np.float32)
        values[1, random.random(3) < 0.001] = 0
        bad ^= random.random(values.shape) < np.where(bad, 0.02, 0.002)
        recorder.sample(now, np.where(bad, np.nan, values), unbroken=True)
        if random.random() < 0.01:
            recorder.flush()
        if random.random() < 0.001:
            recorder.flush()
            samples = LiveSamples(recorder := start(site, now := now + 200))
        elif now % 15 == 0:
            windows = Windows(samples, INPUTS, np.arange(3), np.full(3, now))
            batch = windows.batch()
            live |= {(str(101 + i), now): cause for i, cause in enumerate(windows.causes)}
            live |= {(str(asset), now): batch.digest(row) for row, asset in enumerate(batch.assets)}
    recorder.flush()
    data = StoredDataset(site.history, [recorder.group], INPUTS, "15s", T0, now + 1)
    rows = Rows(*zip(*live, strict=True))
    replayed = data.causes(rows)
    for batch in data.batches(rows):
        replayed[batch.index] = [batch.digest(row) for row in range(len(batch))]
    assert replayed.tolist() == list(live.values())
    assert 200 < sum(" " not in outcome for outcome in replayed) < len(rows)


def test_slow_tags_become_samples_of_their_kind(tmp_path):
    site = make_site(tmp_path, CONFIG)
    values = USUAL.copy()
    for now, noise in (
        (T0 + DAY - 10, 15),
        (T0 + DAY + 10, 15),
        (T0 + DAY + 3600, 17),
        (T0 + DAY + 60_000, 30),
    ):
        recorder = start(site, now)  # each after a restart
        values[6] = noise
        recorder.sample(now, values.copy(), unbroken=False)
        recorder.flush()
    noise = site.history.read(["101"], "noise")
    assert noise["value"].tolist() == [15, 17]
    assert noise["time"].astype("int64").tolist() == [T0 - DAY, T0]
    assert site.history.read(["101"], "alumina_sample")["time"].astype("int64").tolist() == [T0 + DAY - 70]


def test_a_file_can_fill_the_gap_that_a_lost_link_left(tmp_path):
    site = make_site(tmp_path, CONFIG)
    recorder = start(site, T0)
    for second in range(20):
        recorder.sample(T0 + second, USUAL * (np.float32("nan") if second >= 2 else 1), unbroken=True)
    recorder.flush()
    store(site, "101", [T0 + 10], cell_voltage=4.5)
    np.testing.assert_array_equal(site.history.read(["101"], "cell_voltage")["value"], [4, 4, np.nan, 4.5])


def test_samples_wait_in_bounded_memory_while_the_disk_refuses(tmp_path):
    site = make_site(tmp_path, CONFIG)
    recorder = start(site, T0)
    site.data_dir.write_text("in the way")
    for second in range(RECENT_ROWS + 50):
        recorder.sample(T0 + second, USUAL, unbroken=True)
    with pytest.raises(OSError):
        recorder.flush()
    site.data_dir.unlink()
    recorder.flush()
    assert recorder.dropped == 50
    assert len(site.history.read(["101"], "cell_voltage")) == RECENT_ROWS
    assert len(site.history.read(["101"], "voltage_setpoint")) == 1


def test_after_days_of_a_full_disk_each_slow_tag_keeps_its_newest_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("smeltwise.app.service.slow.MOST_WAITING", 10)
    monkeypatch.setattr("smeltwise.app.service.slow.MOST_TABLES", 8)
    site, values = make_site(tmp_path, CONFIG), USUAL.copy()
    recorder = start(site, T0)
    site.data_dir.write_text("in the way")
    for minute in range(300):
        values[5, 0] = 900 + minute / 4  # one pot's bath temperature never rests
        recorder.sample(now := T0 + 60 * minute, values.copy(), unbroken=True)
        recorder.note("102", "voltage_setpoint_applied", now, 0.01)
        if minute % 50 == 0:
            with pytest.raises(OSError):
                recorder.flush()
    site.data_dir.unlink()
    recorder.reload(now)
    seen = LiveSamples(recorder).at("bath_temperature", np.arange(3), np.full(3, now))
    assert seen.tolist() == [[974.75, 960, 960]]
    recorder.flush()
    stored = site.history.read(["101"], "bath_temperature")["value"]
    assert 10 <= len(stored) <= 18 and stored.iloc[-1] == 974.75
    assert recorder.dropped == 300 - len(stored)
    assert len(site.history.read(["102"], "voltage_setpoint_applied")) == 300


@pytest.mark.parametrize(
    ("window", "most"),
    [
        (Input("voltage_setpoint", "1d", "3d"), 100),
        (Input("voltage_setpoint", last=1), 700),
        (Input("operating_state", "1min", "3d"), 100),
        (Input("voltage_setpoint", last=3), None),
        (Input("voltage_setpoint", "1h", "3d", agg="mean"), None),
    ],
)
def test_an_export_that_repeats_a_held_signal_is_not_kept_whole(tmp_path, monkeypatch, window, most):
    monkeypatch.setattr("smeltwise.app.service.slow.ROWS_AT_ONCE", 5000)
    site, time = make_site(tmp_path, CONFIG), np.arange(T0, T0 + 3 * DAY, 60)
    for number, asset in enumerate(("101", "102", "103")):
        values = np.array([1, 3, np.nan, 2], np.float32)[
            np.searchsorted([700, 2000, 2100], (time - T0) // 60 - number)
        ]
        store(site, asset, time, **{window.signal: values})
    setup = SimpleNamespace(groups=["line1"], period=3600, advisor=SimpleNamespace(inputs=[window]))
    config, group = replace(site.config, advisors={"one": setup}), site.config.groups["line1"]
    recorder = start(site, T0 + 3 * DAY, thinning(config, group))
    [kept] = recorder.slow(config.signals[window.signal], T0, T0 + 3 * DAY)
    assert len(kept) <= most if most else len(kept) == 3 * len(time)
    for moment in range(T0 + DAY, T0 + 3 * DAY + 1, 6 * 3600):
        live, replayed = (
            Windows(samples, [replace(window, optional=True)], np.arange(3), np.full(3, moment)).cut(
                np.arange(3), [window]
            )
            for samples in (LiveSamples(recorder), StoredSamples(site.history, group, group.assets))
        )
        assert [live.digest(row) for row in range(3)] == [replayed.digest(row) for row in range(3)]
