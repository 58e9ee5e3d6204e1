import numpy as np
import pandas as pd
import pytest

from smeltwise import OperatingState
from smeltwise_voltage.savings import effect
from support.commands import smeltwise
from support.hinge_line import HingeLine, on_resistance

CONFIG = """
[site]
timezone = "UTC"
[groups.line1]
kind = "pot"
assets = ["101..120"]
properties = { nominal_current = "300 kA" }
"""
FIFTY_MILLIVOLTS = 2980 * 0.05 / 0.945  # kWh/t


def trial(advised=10, days_after=30, step=-0.05, **options):
    """Reports and steps of a line whose pots are all far above their knees."""
    line = HingeLine(pots=20, **options)
    line.knee -= 1
    before = line.reports(30)
    line.setpoints[:advised] += step
    steps = {"time": "2026-01-31 08:00", "asset": line.assets[:advised], "voltage_setpoint_applied": step}
    return pd.concat([before, line.reports(days_after)], ignore_index=True), pd.DataFrame(steps)


def report(folder, days, steps, *options):
    config = folder / "smeltwise.toml"
    config.write_text(CONFIG)
    for name, table in {"days.csv": days, "steps.csv": steps}.items():
        if len(table):
            table.to_csv(folder / name, index=False)
            assert smeltwise("import", folder / name, config=config).code == 0
    finished = smeltwise("report", "energy", "--out", folder / "energy.html", *options, config=config)
    assert finished.code == 0, finished.err
    return finished.out, pd.read_csv(folder / "energy.csv", index_col="figure")


@pytest.mark.parametrize("tap_every", [1, 2])
def test_it_finds_a_known_saving_though_the_whole_line_changed(tmp_path, tap_every):
    days, steps = trial(tap_every=tap_every)
    days.loc[days.time > "2026-01-30", "mean_voltage"] += 0.03
    out, table = report(tmp_path, days, steps)
    assert "The advice saved" in out
    assert table.effect["Voltage, mV"] == pytest.approx(-50, abs=2)
    assert table.effect["DC energy, kWh/t"] == pytest.approx(-FIFTY_MILLIVOLTS, abs=35)
    assert table.before["Current efficiency, %"] == pytest.approx(94.5, abs=0.5)
    page = (tmp_path / "energy.html").read_text()
    assert 'src="data:image/png' in page
    assert "http" not in page.split("<img")[0]


def test_it_finds_the_same_on_a_resistance_target_though_the_current_changed(tmp_path):
    days, steps = trial()
    days.loc[days.asset <= "110", ["voltage_setpoint", "mean_voltage"]] += 0.3
    days = on_resistance(days, np.where(days.time > "2026-02-10", 315, 300))
    steps["resistance_setpoint_applied"] = steps.pop("voltage_setpoint_applied") / 0.3
    out, table = report(tmp_path, days, steps)
    assert "The advice saved" in out
    assert table.effect["Voltage, mV"] == pytest.approx(-50, abs=2)
    assert table.effect["DC energy, kWh/t"] == pytest.approx(-FIFTY_MILLIVOLTS, abs=35)
    assert set(pd.read_csv(tmp_path / "energy-effect-on-each-advised-pot.csv")["net step, mV"]) == {-50}


def test_a_later_period_still_has_its_before(tmp_path):
    out, table = report(tmp_path, *trial(), "--from", "2026-02-10")
    assert "The advice saved" in out
    assert table.effect["Voltage, mV"] == pytest.approx(-50, abs=2)


def test_a_relined_pot_is_no_saving(tmp_path):
    days, steps = trial()
    relined = (days.asset == "101") & (days.time > "2026-02-12")
    days.loc[relined, "mean_voltage"] -= 0.3
    days.loc[relined, "pot_age"] = np.arange(relined.sum())
    assert report(tmp_path, days, steps)[1].effect["Voltage, mV"] == pytest.approx(-50, abs=2)


def old_trial(days_after):
    """It began on 2022-01-31, and the pots' ages count up."""
    days, steps = (
        table.assign(time=pd.to_datetime(table.time) - pd.Timedelta(days=1461))
        for table in trial(10, days_after)
    )
    days["pot_age"] = 40 + (days.time - days.time.min()).dt.days
    return days, steps


@pytest.mark.parametrize("ages", ["all", "one stuck", "none"])
def test_a_week_of_an_old_trial_leaves_out_the_pots_relined_since(tmp_path, ages):
    days, steps = old_trial(400)
    day = days.pot_age - 40
    # An advised pot and a control pot. Their new linings have grown older than the old ones were.
    relined = days.asset.isin(["101", "111"]) & (day >= 150)
    days.loc[relined, "mean_voltage"] -= 0.3
    days.loc[relined, "pot_age"] = day - 150
    days["operating_state"] = np.where(relined & (day < 160), int(OperatingState.STARTING), 0)
    if ages == "one stuck":
        days.loc[days.asset == "101", "pot_age"] = 500
    days = days.drop(columns=["pot_age"] * (ages == "none"))
    _, table = report(tmp_path, days, steps, "--from", "2023-02-01", "--to", "2023-02-08")
    assert table.effect["Voltage, mV"] == pytest.approx(-50, abs=4)
    assert table.loc["Voltage, mV", ["advised pots", "other pots"]].tolist() == [9, 9]
    assert set(pd.read_csv(tmp_path / "energy-effect-on-each-advised-pot.csv")["first step"]) == {
        "2022-01-31"
    }
    used = pd.read_csv(tmp_path / "energy-data-used-in-asset-days.csv", index_col="signal").used
    assert used["mean_voltage"] == 20 * (403 if ages == "none" else 46 + 22)


def test_a_pot_that_joined_an_old_trial_later_has_its_own_before(tmp_path):
    days, steps = old_trial(500)
    days.loc[(days.asset == "111") & (days.time > "2022-10-01"), "mean_voltage"] -= 0.1
    steps.loc[len(steps)] = pd.Timestamp("2022-10-01 08:00"), "111", -0.1
    report(tmp_path, days, steps, "--from", "2023-05-01", "--to", "2023-05-15")
    pots = pd.read_csv(tmp_path / "energy-effect-on-each-advised-pot.csv", index_col="pot")["Voltage, mV"]
    assert pots[111] == pytest.approx(-100, abs=8)
    assert pots.drop(111).mean() == pytest.approx(-50, abs=4)


def test_metal_left_in_the_pot_is_metal_made(tmp_path):
    days, steps = trial()
    held_back = (days.asset <= "110") & (days.time > "2026-02-03") & (days.time <= "2026-02-23")
    days.loc[held_back, "metal_tapped"] -= 0.2 * 2.875 * 300
    days["metal_level"] = (20 + 0.2 * held_back.groupby(days.asset).cumsum()).round()
    out, table = report(tmp_path, days, steps)
    assert "The advice saved" in out
    assert table.effect["Current efficiency, %"] == pytest.approx(0, abs=0.3)


def test_a_loss_is_called_one(tmp_path):
    assert "The advice cost" in report(tmp_path, *trial(step=0.05))[0]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"advised": 0}, "No voltage advice was applied"),
        ({"days_after": 4}, "too short"),
        ({"advised": 20}, "must be left without advice"),
    ],
)
def test_it_says_when_it_cannot_tell(tmp_path, case, words):
    out, table = report(tmp_path, *trial(**case))
    assert words in out
    assert table.effect.isna().all()


def test_without_tapped_metal_it_gives_volts_but_no_energy(tmp_path):
    days, steps = trial()
    out, table = report(tmp_path, days.drop(columns="metal_tapped"), steps)
    assert "metal_tapped" in out
    assert table.verdict["Voltage, mV"] == "lower"


@pytest.mark.parametrize(("least_step", "at_most"), [(-0.1, 0.95), (0, 0.995)])
def test_the_interval_holds_the_truth_nine_times_in_ten_when_pots_wander(least_step, at_most):
    rng, inside = np.random.default_rng(0), 0
    for _ in range(300):
        first = np.where(np.arange(16) < 8, rng.integers(15, 30, 16), np.nan)
        after = np.arange(50) > first[:, None]
        moved = after * rng.uniform(-0.1, least_step, (16, 1))
        figures = rng.normal(size=(16, 50)).cumsum(axis=1) + 5 * rng.normal(size=50) + 200 * moved
        found = effect(np.where(rng.random((16, 50)) < 0.05, np.nan, figures), first)
        inside += found.low <= 200 * moved[after].mean() <= found.high
    assert 0.85 < inside / 300 < at_most
