import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from smeltwise import SmeltwiseError
from smeltwise.learning.training import history_span
from smeltwise.storage.packing import pack, unpack
from support.commands import smeltwise
from support.sites import DAY, LINE, T0, make_site, store

TREND = """
NEXT_DAY = Label("mean_voltage", ahead="1d")

class Trend(Advisor):
    name = "trend"
    every = "1d"
    inputs = (Input("mean_voltage", every="1d", span="1d"),)
    outputs = (Estimate("tomorrow", unit="V", label=NEXT_DAY), Alarm("high", off_delay="2d"))

    class Settings(Settings):
        share: float = 1.0

    def train(self, data):
        rises = np.concatenate([label - batch["mean_voltage"][:, -1] for batch, label in data.labelled(NEXT_DAY)])
        return {"rise": self.settings.share * rises.mean(), "cases": len(rises)}

    def advise(self, batch):
        value = batch["mean_voltage"][:, -1] + self.model["rise"]
        return {"tomorrow": Value(value, value - 0.1, value + 0.1), "high": value > 4.305}
"""


def trend_site(folder, share=1.0, simulated=False):
    site = make_site(folder, f"{LINE}[advisors.trend]\nshare = {share}", trend=TREND)
    store(
        site,
        "101",
        T0 + DAY * np.arange(41),
        whole_days=True,
        simulated=simulated,
        mean_voltage=4 + np.arange(41) / 100,
    )
    return site


def test_a_model_is_scored_on_later_data_and_active_only_if_it_is_the_best(tmp_path):
    def train(share):
        site = trend_site(tmp_path, share)
        return smeltwise("train", "trend", config=site.config.path).out, site.models.active("trend")

    out, active = train(-1.0)
    assert "does not beat the baseline" in out and active is None
    assert train(0.5)[1] == "2"
    out, active = train(0.2)
    assert "but not model 2" in out and active == "2"
    assert train(1.0)[1] == "4"
    site = trend_site(tmp_path)
    card = site.models.card("trend", "2")
    assert (card.score.value, card.score.baseline, card.score.count) == pytest.approx(
        (0.005, 0.01, 11), rel=1e-3
    )
    assert site.models.load(site.config.advisor("trend").advisor, "2")["cases"] == 29
    assert smeltwise("model", "activate", "trend", "2", config=site.config.path).code == 0
    assert (
        "* trend 2  from real data of 2026-01-01" in smeltwise("model", "list", config=site.config.path).out
    )


def test_a_simulated_model_is_used_on_a_real_site_only_when_asked_for(tmp_path):
    site = trend_site(tmp_path, simulated=True)
    assert "Not activated" in smeltwise("train", "trend", config=site.config.path).out
    assert "--allow-simulated" in smeltwise("model", "activate", "trend", "1", config=site.config.path).err
    assert site.models.active("trend") is None
    smeltwise("model", "activate", "trend", "1", "--allow-simulated", config=site.config.path)
    assert site.models.active("trend") == "1"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_later_data_changes_no_earlier_replay(tmp_path, suffix):
    site = trend_site(tmp_path)
    smeltwise("train", "trend", "--to", "2026-01-21", config=site.config.path)

    def replay():
        out = tmp_path / f"out.{suffix}"
        smeltwise(
            "replay",
            "trend",
            "--from",
            "2026-01-21",
            "--to",
            "2026-02-12",
            "--out",
            out,
            config=site.config.path,
        )
        return pd.read_csv(out) if suffix == "csv" else pd.read_parquet(out)

    before = replay()
    store(site, "101", T0 + DAY * np.arange(41, 50), whole_days=True, mean_voltage=3.0)
    store(site, "102", T0 + 41 * DAY + np.arange(1, 9000), cell_voltage=4.0)
    pd.testing.assert_frame_equal(replay(), before)
    assert list(before.columns) == [
        "time",
        "asset",
        "name",
        "value",
        "low",
        "high",
        "reason",
        "gain",
        "gain_unit",
    ]
    assert pd.Timestamp(before["time"][0]) == pd.Timestamp("2026-01-21", tz="UTC")
    assert before.loc[0, ["value", "low"]].tolist() == pytest.approx([4.2, 4.1], rel=1e-5)
    assert before.query("name == 'high'")["value"].tolist() == [1]


def test_what_is_missing_gets_one_clear_message(tmp_path):
    def error(*arguments):
        finished = smeltwise(*arguments, config=tmp_path / "smeltwise.toml")
        assert finished.code == 1 and finished.err.count("\n") == 1
        return finished.err

    out = tmp_path / "out.csv"
    make_site(tmp_path, LINE + "[advisors.trend]", trend=TREND)
    assert "smeltwise import" in error("train", "trend")
    site = trend_site(tmp_path)
    out.write_text("kept")
    assert "smeltwise train trend" in error("replay", "trend", "--out", out)
    assert "did you mean 'trend'" in error("train", "trent")
    assert "ISO date" in error("train", "trend", "--to", "15/01/2026")
    assert "outside this period" in error("train", "trend", "--from", "2027-01-01")
    assert "is empty" in error("train", "trend", "--from", "2026-02-01", "--to", "2026-01-15")
    smeltwise("train", "trend", config=site.config.path)
    (site.models.path("trend", "1") / "state.json").write_text('{"dict": [["rise", 9]]}')
    assert "damaged" in error("replay", "trend", "--out", out)
    card = site.models.path("trend", "1") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"features": ["other"]}))
    assert "other inputs" in error("replay", "trend", "--out", out)
    card.write_text(json.dumps({"format": 99}))
    assert "later version" in error("replay", "trend", "--out", out)
    assert out.read_text() == "kept"


@dataclass
class Own:
    weights: np.ndarray


def test_models_are_stored_without_pickle_and_hold_only_declared_types():
    import xgboost
    from sklearn.ensemble import RandomForestRegressor

    x = np.arange(20.0)[:, None]
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(x, x), 2)
    forest = RandomForestRegressor(2, random_state=0).fit(x, x[:, 0])
    state = {"own": Own(x), 3: (np.float32(0.5), None, np.inf), "trees": [booster, forest]}
    back = unpack(pack(state, [Own]), [Own])
    assert back[3] == (0.5, None, np.inf)
    np.testing.assert_array_equal(back["own"].weights, x)
    np.testing.assert_array_equal(back["trees"][0].inplace_predict(x), booster.inplace_predict(x))
    np.testing.assert_array_equal(back["trees"][1].predict(x), forest.predict(x))
    with pytest.raises(SmeltwiseError, match="model_types"):
        unpack(pack(state, []), [])


def test_the_period_is_that_of_the_fast_samples_and_not_of_years_of_daily_reports(tmp_path):
    site = make_site(tmp_path, f"{LINE}[advisors.anode_effect]\n[advisors.voltage]")
    store(site, "101", T0 + DAY * np.arange(400), whole_days=True, mean_voltage=4.1, line_current=400)
    store(site, "101", T0 + 390 * DAY + 60 * np.arange(1440), cell_voltage=4.1, line_current=400)
    spans = {name: history_span(site, setup) for name, setup in site.config.advisors.items()}
    assert spans == {"anode_effect": (T0 + 390 * DAY, T0 + 391 * DAY - 59), "voltage": (T0, T0 + 400 * DAY)}
