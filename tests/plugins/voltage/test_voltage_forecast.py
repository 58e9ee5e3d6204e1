import re

import numpy as np
import pandas as pd
import pytest
import xgboost

from smeltwise import SmeltwiseError
from smeltwise.storage.packing import pack, unpack
from smeltwise.testing import make_batch, train_on
from smeltwise_voltage.advisor import Voltage
from smeltwise_voltage.forecast import TREES, Correction
from support.commands import smeltwise
from support.daily_reports import write_daily_reports
from support.hinge_line import PROPERTIES, HingeLine
from support.needs import ROOT, shared_file

CONFIG = """
[site]
timezone = "Asia/Shanghai"
[groups.line1]
kind = "pot"
assets = ["{pots}"]
properties = {{ nominal_current = "{current} kA" }}
[advisors.voltage]
method = "{method}"
"""
WOBBLE = list(4.12 + np.random.default_rng(0).normal(0, 0.008, 30))


def run(folder, *arguments):
    finished = smeltwise(*arguments, config=folder / "smeltwise.toml")
    assert finished.code == 0, finished.err
    return finished.out


def forecast(voltage, **days):
    now = np.ravel(days.get("voltage_setpoint", np.nan))[-1]
    windows = {name: [value] for name, value in ({"setpoint_now": now} | days).items()}
    said = voltage.advise(make_batch(voltage, PROPERTIES, **windows))["voltage_forecast"]
    assert said.low[0] < said.value[0] < said.high[0]
    return said.value[0]


def test_on_the_real_line_it_beats_same_as_yesterday(tmp_path):
    workbook = shared_file("potline-daily.xlsx")
    (tmp_path / "smeltwise.toml").write_text(CONFIG.format(pots="1101..1142", current=500, method="default"))
    run(tmp_path, "import", workbook, "--mapping", ROOT / "config" / "potline-daily.mapping.toml")
    assert "now active" in run(tmp_path, "train", "voltage", "--to", "2026-01-15")
    run(
        tmp_path,
        "replay",
        "voltage",
        "--from",
        "2026-01-15",
        "--to",
        "2026-03-01",
        "--out",
        tmp_path / "said.csv",
    )
    said = pd.read_csv(tmp_path / "said.csv").assign(time=lambda rows: rows.time.str[:10])
    said = said.pivot(index="time", columns=["name", "asset"], values="value")
    rows = pd.read_excel(workbook, engine="calamine")
    rows = rows[rows["噪声(mv)"] > 0]  # the others are placeholders, not measurements
    measured = rows.pivot(index="日期", columns="槽号", values="工作平均")
    measured.index = pd.to_datetime(measured.index).strftime("%Y-%m-%d")
    error = (said["voltage_forecast"] - measured).abs().stack().dropna()
    assert len(error) >= 0.85 * measured.loc["2026-01-15":].size
    assert error.mean() <= 0.85 * measured.diff().abs().stack()[error.index].mean()
    assert said["voltage_setpoint"].notna().any(axis=1).all()

    # No advice goes against the day before it, as the workbook itself has it.
    days = rows.pivot(index="日期", columns="槽号")
    days.index = (pd.to_datetime(days.index) + pd.Timedelta(days=1)).strftime("%Y-%m-%d")
    step, noise, bath = said["voltage_setpoint"] - days["电压设定"], days["噪声(mv)"], days["电解温度"]
    loud, warmer = noise.div(noise.median(axis=1), axis=0) > 1.5, bath.sub(bath.median(axis=1), axis=0)
    assert not ((step < 0) & (loud | (warmer <= -8))).any(axis=None)
    assert not ((step > 0) & (warmer >= 15)).any(axis=None)
    assert (step < 0).sum(axis=1).max() <= 14  # no step was ever tried, so a third of the pots at most


def test_the_baseline_is_the_best_naive_rule_and_a_tie_with_it_is_enough(tmp_path):
    (tmp_path / "smeltwise.toml").write_text(CONFIG.format(pots="1..4", current=400, method="default"))
    run(tmp_path, "import", write_daily_reports(tmp_path / "days.csv", "2026-01-31"))
    out = run(tmp_path, "train", "voltage", "--to", "2026-01-15")
    assert "baseline, the median of" in out and "naive rule: same as yesterday" in out
    assert "now active" in out


def test_the_forecast_follows_as_much_of_a_step_as_the_line_does(voltage):
    line = HingeLine(pots=12, follow=0.5, margin=0.2)
    before = line.reports(30)
    line.setpoints[:6] -= 0.04
    days = pd.concat([before, line.reports(15)]).pivot(index="asset", columns="time")
    windows = {name: days[name].to_numpy() for name in ("mean_voltage", "voltage_setpoint", "noise")}
    kept, cut = (
        voltage.advise(make_batch(voltage, PROPERTIES, setpoint_now=line.setpoints - by, **windows))
        for by in (0, 0.03)
    )
    fall = kept["voltage_forecast"].value - cut["voltage_forecast"].value
    assert fall.mean() == pytest.approx(0.015, abs=0.004)
    highs = re.findall(r"90 % interval -?\d+ to (\d+)", " ".join(kept["voltage_setpoint"].reason))
    assert highs and np.median([*map(int, highs)]) < 0.7 * 32


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ({"mean_voltage": WOBBLE, "voltage_setpoint": 4.1}, 4.12),
        ({"mean_voltage": WOBBLE, "voltage_setpoint": 4.1, "setpoint_now": 4.07}, 4.09),
        ({"mean_voltage": WOBBLE}, 4.12),
        ({"mean_voltage": [np.nan, 3.7], "voltage_setpoint": 3.68}, 3.7),
        ({"mean_voltage": [*WOBBLE, np.nan, np.nan, np.nan], "voltage_setpoint": 4.1}, 4.12),
        ({"mean_voltage": [*WOBBLE, 4.6], "voltage_setpoint": 4.1}, 4.12),
        ({"mean_voltage": [*WOBBLE, 4.14, 4.14, 4.14], "voltage_setpoint": [4.1, 4.16, 4.16, 4.16]}, 4.14),
        (
            {
                "mean_voltage": [*WOBBLE, *[3.7] * 5],
                "voltage_setpoint": [4.1, *[5] * 5],
                "noise": [15, 0, 0, 0, 0, 20],
            },
            3.7,
        ),
    ],
    ids=[
        *("steady", "setpoint just moved", "no setpoint", "one day of history", "a gap", "one wild day"),
        *("a report that is capped", "a pot being started"),
    ],
)
def test_the_forecast_copes_with(voltage, days, expected):
    assert forecast(voltage, **days) == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("shift", [0.04, -0.08])
def test_two_days_after_a_lasting_shift_the_forecast_has_followed_it(voltage, shift):
    after = 4.12 + shift + np.array([0.003, -0.004, 0.008, -0.006, 0.002, -0.009, 0.005])
    for days in range(2, 8):
        said = forecast(voltage, mean_voltage=[*WOBBLE, *after[:days]], voltage_setpoint=4.1)
        assert said == pytest.approx(4.12 + shift, abs=0.009)  # the mean error of "same as yesterday"


def test_stored_trees_predict_as_they_were_fitted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 3))
    y = 0.01 * np.sign(x[:, 0]) * (x[:, 1] > 0)
    forest = xgboost.train(TREES, xgboost.DMatrix(x[:1000], y[:1000] / 0.01), 200)
    stored = unpack(pack(Correction(np.zeros(0), np.zeros(3), forest, 0.01), [Correction]), [Correction])
    said = stored.scale * stored.forest.inplace_predict(x[1000:])
    assert np.abs(said - y[1000:]).mean() < 0.3 * np.abs(y).mean()


def test_trees_that_the_first_release_stored_as_an_array_still_predict():
    forest = np.zeros((4, 2, 32), np.float32)
    # x1 < 0.5 gives 1 mV; else x0 < -1 gives 2 mV; else 3 mV. The second tree is one leaf of 10 mV.
    forest[:3, 0, :5] = [1, -1, 3, -1, -1], [2, -1, 4, -1, -1], [1, 0, 0, 0, 0]
    forest[3, 0, :5] = 0.5, 0.001, -1, 0.002, 0.003
    forest[:, 1, 0] = -1, -1, 0, 0.01
    opened = Correction(np.zeros(0), np.zeros(3), forest)
    said = opened.scale * opened.forest.inplace_predict(np.array([[0, 0, 1], [-2, 0.5, 1], [-1, 1, 1]]))
    assert said == pytest.approx([0.011, 0.012, 0.013])
    assert Correction(np.zeros(0), np.zeros(3), np.zeros((4, 0, 0))).forest is None


def test_the_papers_method_says_what_it_lacks_and_reports_with_plots(tmp_path):
    (tmp_path / "smeltwise.toml").write_text(CONFIG.format(pots="101..106", current=300, method="paper"))
    HingeLine(pots=6).reports(20).to_csv(tmp_path / "days.csv", index=False)
    run(tmp_path, "import", tmp_path / "days.csv")
    out = run(tmp_path, "train", "voltage")
    assert "acd, alumina_sample, mean_current, molecular_ratio" in out
    [page] = tmp_path.rglob("report.html")
    assert page.read_text().count("<img") == 4
    assert "silhouette" in page.read_text()


@pytest.mark.parametrize(
    ("method", "days", "without", "words"),
    [("default", 2, [], "import more history"), ("paper", 20, ["metal_tapped"], "metal_tapped")],
)
def test_too_little_to_learn_from_is_one_clear_message(method, days, without, words):
    reports = HingeLine(pots=4).reports(days).drop(columns=without)
    with pytest.raises(SmeltwiseError, match=words):
        train_on(Voltage(Voltage.Settings(method=method)), reports, properties=PROPERTIES)
