import numpy as np
import pandas as pd
import pytest

from smeltwise_voltage.potential import smallest_shown
from smeltwise_voltage.savings import effect
from support.commands import smeltwise
from support.hinge_line import KILOAMPS, HingeLine, on_resistance

CONFIG = """
[groups.line1]
kind = "pot"
assets = ["101..130"]
properties = { nominal_current = "300 kA" }
[reports.potential]
"""


def report(folder, days, settings="power_price = 50\ngrid_co2 = 0.6"):
    """From a site that has only files, and no advisor."""
    folder.mkdir(exist_ok=True)
    config = folder / "smeltwise.toml"
    config.write_text(CONFIG + settings)
    days.to_csv(folder / "days.csv", index=False)
    assert smeltwise("import", folder / "days.csv", config=config).code == 0
    finished = smeltwise("report", "potential", "--out", folder / "potential.html", config=config)
    assert finished.code == 0, finished.err
    return finished.out, pd.read_csv(folder / "potential.csv", index_col="asset")


def tried(line):
    """A history in which staff lowered half of the pots by 30 mV for a month."""
    before = line.reports(30)
    line.setpoints[::2] -= 0.03
    during = line.reports(30)
    line.setpoints[::2] += 0.03
    return pd.concat([before, during, line.reports(30)])


def test_it_gives_the_worth_by_pot_and_in_total_and_plans_a_trial(tmp_path):
    line = HingeLine()
    out, pots = report(tmp_path, tried(line))
    total = pd.read_csv(tmp_path / "potential-in-total.csv").iloc[0]
    assert total.mwh == pytest.approx(pots.mwh.sum(), abs=0.5)
    assert total.low < total.mwh < total.high
    np.testing.assert_allclose(pots[["money", "co2e"]], np.outer(pots.mwh, [50, 0.6]), atol=0.3)
    # A volt is worth 24 h x the current a day, and 2,980 kWh over the efficiency a tonne.
    assert total.mwh == pytest.approx(
        total.kwh_per_tonne * 0.945 / 2980 * 0.024 * KILOAMPS * 90 * 30, rel=0.02
    )
    assert np.corrcoef(pots.headroom_mv, line.setpoints - line.best_setpoints)[0, 1] > 0.6
    assert (pots.trial == "advise").sum() == 15
    page = (tmp_path / "potential.html").read_text()
    assert "Trial plan" in page and "measured, on 15 pots" in page
    assert "points to a saving" in out


@pytest.mark.parametrize(("margin", "words"), [(0, "shows no slack"), (0.09, "points to a saving")])
def test_the_pots_answers_tell_whether_there_is_slack(tmp_path, margin, words):
    assert words in report(tmp_path, tried(HingeLine(margin=margin)))[0]


def test_a_line_of_like_pots_that_never_moved_cannot_be_judged(tmp_path):
    out, pots = report(tmp_path, HingeLine(margin=0).reports(60))
    assert "cannot tell whether this line has slack" in out
    assert "assumed: no setpoint moved" in (tmp_path / "potential.html").read_text()
    assert "would save between -" in out and "would save about" not in out
    assert (pots.low < 0).all() and (pots.high > 0).all()
    total = pd.read_csv(tmp_path / "potential-in-total.csv")
    assert (
        pd.concat([pots, total])[["mwh", "money", "co2e", "kwh_per_tonne", "headroom_mv"]]
        .isna()
        .all(axis=None)
    )


def test_a_resistance_target_gives_the_same(tmp_path):
    days = HingeLine().reports(40)
    volts, ohms = report(tmp_path / "volts", days)[1], report(tmp_path / "ohms", on_resistance(days))[1]
    assert ohms.high.sum() == pytest.approx(volts.high.sum(), rel=0.02)


@pytest.mark.parametrize("lacking", ["noise", "voltage_setpoint", "mean_voltage"])
def test_without_a_needed_signal_it_gives_no_figure_and_names_it(tmp_path, lacking):
    out, pots = report(tmp_path, HingeLine().reports(20).drop(columns=lacking))
    assert "No figure can be given" in out and lacking in out
    assert len(pots) == 30 and pots.high.isna().all()


def test_a_young_pot_is_not_counted(tmp_path):
    days = HingeLine().reports(20)
    days.loc[days.asset == "105", "pot_age"] = 20 + np.arange(20)
    pots = report(tmp_path, days)[1]
    assert pots.high.isna().sum() == 1 and "younger" in pots.note[105]


def test_a_trial_shows_the_smallest_saving_four_times_in_five():
    random, first = np.random.default_rng(0), np.where(np.arange(30) < 15, 45, np.nan)
    shown = 0
    for _ in range(100):
        [smallest] = smallest_shown(random.normal(13000, 300, (30, 90)), 0, np.array([56]))
        days = random.normal(13000, 300, (30, 102)) - smallest * (np.arange(102) > first[:, None])
        shown += effect(days, first).high < 0
    assert 68 <= shown <= 90
