"""Frozen and impossible values, in stored samples and on live tags."""

import numpy as np
import pytest

from smeltwise import Input, Rows
from smeltwise.app.service.recorder import Recorder
from smeltwise.app.service.tags import GroupTags
from smeltwise.windows.dataset import StoredDataset
from smeltwise.windows.samples import StoredSamples
from support.sites import DAY, T0, make_site, store

HOUR = 3600
TAGGED = """
[connections.plc]
url = "opc.tcp://127.0.0.1:1"
[groups.line1]
assets = ["101"]
connection = "plc"
tags.cell_voltage = {{ node = "nsu=urn:plant;s={{asset}}.V", unit = "mV" {more} }}
"""


def volts(count, seed=0, noise=0.004):
    """Every 10 s: a feed cycle of 3 hours, and noise."""
    cycle = 0.02 * np.sin(np.arange(count) * 2 * np.pi / 1080)
    return (4.1 + cycle + np.random.default_rng(seed).normal(0, noise, count)).round(3)


def times(values):
    return T0 + 10 * np.arange(len(values))


def bad(site, start, end, hindsight=False):
    samples = StoredSamples(site.history, site.config.groups["line1"], ["101"], hindsight)
    track = samples.tracks("cell_voltage", start, end)[0].between(1, start, end)
    return track.known[np.isnan(track.values[0])] - T0


def test_windows_learn_of_a_freeze_when_it_is_known_and_reports_leave_out_all_of_it(tmp_path):
    site, values = make_site(tmp_path), volts(8640)
    values[1000:2000] = 4.1234
    store(site, "101", times(values), cell_voltage=values)
    assert list(bad(site, T0, T0 + DAY)) == list(range(10_610, 20_000, 10))
    assert list(bad(site, T0, T0 + DAY, hindsight=True)) == list(range(10_000, 20_000, 10))
    assert list(bad(site, T0, T0 + 10_020, hindsight=True)) == [10_000, 10_010, 10_020]
    data = StoredDataset(
        site.history,
        [site.config.groups["line1"]],
        [Input("cell_voltage", "10s", "5min")],
        "1min",
        T0,
        T0 + DAY,
    )
    assert list(data.causes(Rows("101", [T0 + 10_500, T0 + 10_700]))) == [
        "",
        "cell_voltage is bad or too old",
    ]
    [gap] = site.quality(["mean_voltage"], T0, T0 + DAY).left_out.query("asset == '101'").itertuples()
    assert (gap.cause, gap.share) == ("frozen", pytest.approx(10_000 / DAY))


@pytest.mark.parametrize("after", [4.1234, 4.1])
def test_a_gap_is_part_of_a_freeze_only_if_the_value_is_the_same_after_it(tmp_path, after):
    site, values = make_site(tmp_path), volts(3000)
    values[1000:1003], values[1100:1103] = 4.1234, after
    given = np.r_[:1003, 1100:3000]
    store(site, "101", times(values)[given], cell_voltage=values[given])
    assert list(bad(site, T0, T0 + 30_000)) == ([11_000, 11_010, 11_020] if after == 4.1234 else [])


@pytest.mark.parametrize("start", [5 * HOUR, 13 * HOUR, 2 * DAY, 9 * DAY + 77])
def test_a_long_freeze_is_found_wherever_the_reading_starts(tmp_path, start):
    site, values = make_site(tmp_path), np.append(volts(1000), np.full(86_400, 4.1))
    store(site, "101", times(values), cell_voltage=values)
    assert len(bad(site, T0 + start, T0 + start + 599)) == 60


def dead_band(values, band):
    held = values.copy()
    for i in range(1, len(held)):
        held[i] = held[i] if abs(held[i] - held[i - 1]) > band else held[i - 1]
    return held


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("step", [0.005, 0.01, 0.02, 0.05, 0.1, 1])
def test_a_rounded_signal_or_one_with_a_dead_band_is_not_frozen(tmp_path, seed, step):
    values = volts(8640, seed, noise=np.where(np.arange(8640) % 2000 < 300, 0.03, 0.002))
    values[5000:5012] = np.random.default_rng(seed).uniform(30, 45, 12)
    for number, coarse in enumerate([np.rint(values / step) * step, dead_band(values, step)]):
        site = make_site(tmp_path / str(number))
        store(site, "101", times(values), cell_voltage=coarse)
        assert not len(bad(site, T0, T0 + DAY, hindsight=True))


@pytest.mark.parametrize(("setting", "count"), [("", 1000), ('"never"', 0), ('"3h"', 0), ('"30s"', 1006)])
def test_frozen_after_overrides_the_rule_for_the_past_too(tmp_path, setting, count):
    values = volts(8640) + np.arange(8640) % 2 * 1e-4
    values[1000:2000], values[3000:3006] = 4.1234, 4.1234
    store(site := make_site(tmp_path), "101", times(values), cell_voltage=values)
    site.close_days()
    config = (
        '[groups.line1]\nassets = ["101"]\n[signals.cell_voltage]\n'
        + f"frozen_after = {setting}" * bool(setting)
    )
    coverage = make_site(tmp_path, config).daily(["voltage_coverage"], T0, T0 + DAY)["voltage_coverage"][0]
    assert coverage == pytest.approx(1 - count / 8640)


class Live:
    def __init__(self, folder, now=T0, more=""):
        site = make_site(folder, TAGGED.format(more=more))
        group = site.config.groups["line1"]
        self.tags = GroupTags(group, site.config.nodes("plc").read, site.config.signals)
        self.site, self.recorder, self.now = site, Recorder(site.history, group, self.tags, {}), now
        self.recorder.start(now)

    def show(self, values):
        for value in values:
            self.now += 10
            self.recorder.sample(self.now, self.tags.update(np.array([1000 * value]), self.now), True)
        self.recorder.flush()
        return self

    def fault(self, fresh=None):
        return self.tags.read("101", "cell_voltage", fresh)[1]


def test_a_tag_is_frozen_by_default_also_for_a_fresh_read_and_a_lost_link_does_not_end_it(tmp_path):
    live = Live(tmp_path).show(volts(100)).show([4.25] * 55)
    assert live.fault() == ""
    live.show([np.nan] * 5).show([4.25] * 5)
    assert (live.fault(), live.fault(4250), live.fault(4251)) == ("frozen", "frozen", "")
    assert bad(live.site, T0, live.now, hindsight=True)[0] == 1010
    assert live.show([4.251]).fault() == ""


@pytest.mark.parametrize(("before", "more"), [(0, ""), (100, ', frozen_after = "never"')])
def test_a_constant_tag_is_not_frozen(tmp_path, before, more):
    assert Live(tmp_path, more=more).show(volts(before)).show([4.25] * 500).show([4.25]).fault() == ""


@pytest.mark.parametrize("off", [60, 3 * DAY])
def test_a_freeze_is_known_soon_after_a_restart(tmp_path, off):
    first = Live(tmp_path).show(volts(100)).show([4.25] * 100)
    assert Live(tmp_path, first.now + off).show([4.25] * 3).show([4.25] * 6).fault() == "frozen"


def test_a_tag_that_froze_while_the_service_was_off_is_found(tmp_path):
    live = Live(tmp_path, Live(tmp_path).show(volts(100)).now + HOUR).show([4.25] * 30)
    assert live.fault() == ""
    assert live.show([4.25] * 35).fault() == "frozen"


@pytest.mark.parametrize(
    ("millivolts", "fault"), [(65535, "bad"), (-9999, "bad"), (4e6, "bad"), (40_000, ""), (0, "")]
)
def test_tags_and_files_have_the_same_possible_values(tmp_path, millivolts, fault):
    live = Live(tmp_path).show([4.1])
    assert live.fault(millivolts) == live.show([millivolts / 1000]).fault() == fault
    store(live.site, "101", [T0 + 50], cell_voltage=millivolts / 1000)
    assert len(bad(live.site, T0 + 50, T0 + 50)) == bool(fault)
