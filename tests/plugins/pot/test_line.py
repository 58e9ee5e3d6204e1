"""`report line`: its figures, its exceptions, and the pots that stand apart."""

import shutil

import numpy as np
import pandas as pd
import pytest

from smeltwise import Site, SmeltwiseError
from smeltwise_pot.line.board import line_board
from smeltwise_pot.line.settings import LineSettings
from smeltwise_twin import past
from smeltwise_twin.pots.line import PotLine
from smeltwise_twin.pots.spec import LineSpec
from support.commands import smeltwise
from support.meeting_line import COLD, SETTLING, STOPPED, reports, site_with
from support.needs import ROOT, shared_file
from support.sites import DAY, make_site


def table(site, start=None):
    report = site.report("line", *site.period(start, None))
    return next(each.content for each in report.sections if each.kind == "table").set_index("asset"), report


def listed(site):
    found = table(site, "2026-03-31")[0]["exceptions"]
    return found[found != ""].to_dict()


def test_the_real_line_agrees_with_the_workbook_and_has_few_exceptions(tmp_path):
    book = shared_file("potline-daily.xlsx")
    config = shutil.copy(ROOT / "config" / "potline-daily.toml", tmp_path / "smeltwise.toml")
    smeltwise("import", book, "--mapping", ROOT / "config" / "potline-daily.mapping.toml", config=config)
    period = ("--from", "2026-01-01", "--to", "2026-02-01")
    assert smeltwise("report", "line", *period, "--out", tmp_path, config=config).code == 0
    ours = pd.read_csv(tmp_path / "line.csv", index_col="asset")
    rows = pd.read_excel(book, engine="calamine")
    # The workbook caps this column at 4.14 V, and the report says which such days it took for frozen.
    for gap in pd.read_csv(tmp_path / "line-left-out.csv").query("cause == 'frozen'").to_dict("records"):
        frozen = (rows["槽号"] == gap["asset"]) & rows["日期"].astype(str).between(gap["from"], gap["to"])
        assert set(rows.loc[frozen, "工作平均"]) == {4.14}
        rows.loc[frozen, "工作平均"] = np.nan
    means = rows[rows["日期"].astype(str).str.startswith("2026-01")].groupby("槽号").mean(numeric_only=True)
    efficiency = means["实际出铝量"] / (500e3 * 86400 * 26.9815e-3 / (3 * 96485.33))
    theirs = {
        "mean_voltage": means["工作平均"],
        "noise": means["噪声(mv)"],
        "bath_temperature": means["电解温度"],
        "metal_level": means["铝水平"] / 10,
        "current_efficiency": 100 * efficiency,
        "energy": means["工作平均"] * 500 * 24 / (means["实际出铝量"] / 1000),
    }
    normal = ours.index[ours["state"] == "normal"]
    assert sorted(set(ours.index) - set(normal)) == [1101, 1111, 1118, 1131]  # 1114's age is stuck at 6
    for name, values in theirs.items():
        assert ours.loc[normal, name].to_numpy() == pytest.approx(values[normal].to_numpy(), rel=5e-4), name
    site = Site.open(config)
    days = range(*site.period(None, None), 10 * DAY)
    counts = [len(line_board(site, day, day + DAY, LineSettings()).causes) for day in days]
    assert 0.3 < np.mean(counts) < 3 and max(counts) <= 6


def test_a_cold_pot_is_told_with_its_figures_and_settling_and_stopped_ones_stand_apart(tmp_path):
    found, report = table(site_with(tmp_path, reports()))
    assert found["exceptions"][found["exceptions"] != ""].to_dict() == {COLD: "cold"}
    assert "941 °C, against its own usual 958 °C and the line's 958 °C" in found.loc[COLD, "causes"]
    assert found["state"][found["state"] != "normal"].to_dict() == {SETTLING: "settling", STOPPED: "stopped"}
    assert "1 of 10 pots in normal operation needs a decision" in report.sections[0].text
    assert [each.text for each in report.sections if each.kind == "heading"].count("Data") == 1


def test_metal_left_in_the_pot_is_no_low_efficiency_and_tapping_the_pad_hides_none(tmp_path):
    rows = reports()
    days = (pd.to_datetime(rows.time) - pd.Timestamp("2026-03-17")).dt.days.clip(0)
    # 300 kg a day are 9 points of efficiency, and 0.26 cm of level.
    for pot, tapped, level in (("101", -300, 0.26), ("102", -300, 0), ("104", 0, -0.26)):
        rows.loc[(rows.asset == pot) & (days > 0), "metal_tapped"] += tapped
        rows.loc[rows.asset == pot, "metal_level"] = 25 + level * days
    assert listed(site_with(tmp_path, rows)) == {
        COLD: "cold",
        "102": "low efficiency",
        "104": "low efficiency",
    }


def test_a_plant_changes_adds_and_turns_off_rules(tmp_path):
    rules = """
[reports.line.rules]
cold = { enabled = false }
hot = { limit = 965 }
thin_pad = { figure = "metal_level", side = "low", limit = 23, hint = "Tap less." }
"""
    rows = reports()
    rows.loc[rows.asset == "101", "bath_temperature"] = 966
    rows.loc[rows.asset == "102", "metal_level"] -= 3.5
    assert listed(site_with(tmp_path, rows, rules)) == {"101": "hot", "102": "thin pad"}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('x = { figure = "nose", side = "high", own = 1 }', "noise"),
        ('x = { figure = "noise", side = "high" }', "at least one of"),
        ("cold = { owm = 3 }", "owm"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(tmp_path, rule, cause):
    with pytest.raises(SmeltwiseError, match=cause):
        listed(site_with(tmp_path, reports(), f"[reports.line.rules]\n{rule}"))


def test_a_move_of_the_whole_line_is_told_once(tmp_path):
    rows = reports()
    rows.loc[(rows.time == "2026-03-31") & (rows.asset != COLD), "bath_temperature"] -= 14
    found, report = table(site_with(tmp_path, rows))
    assert set(found["exceptions"]) == {""}
    assert "Bath temperature has moved on all of line1" in report.sections[1].text


def test_taps_every_other_day_and_a_wild_value_change_no_figure(tmp_path):
    clean, _ = table(site_with(tmp_path / "clean", rows := reports()))
    skipped = np.arange(len(rows)) // rows.asset.nunique() % 2 == 0
    rows["metal_tapped"] = np.where(skipped, 0, 2 * rows["metal_tapped"])
    rows.loc[len(rows) - 1, ["bath_temperature", "noise"]] = 9999
    spoilt, _ = table(site_with(tmp_path / "spoilt", rows))
    for name in ("current_efficiency", "energy", "bath_temperature", "noise"):
        assert spoilt[name].to_numpy() == pytest.approx(clean[name].to_numpy(), rel=0.01), name
    assert spoilt["exceptions"].equals(clean["exceptions"])


def test_an_injected_spike_and_cold_pot_are_named_on_the_twin(tmp_path):
    line = PotLine(spec := LineSpec("B", 6, seed=11, fault_rate=0, life_cycle=False))
    site = make_site(
        tmp_path, f'[groups.line1]\nassets = ["101..106"]\nproperties.anodes = {spec.cell.anodes}'
    )
    pieces = [piece for piece in past.tables(line, spec.start + 5 * DAY - 3600) if piece[0] == "daily"]
    pieces += past.tables(line, spec.start + 5 * DAY)
    pieces += [piece for piece in past.tables(line, spec.start + 6 * DAY + DAY // 2) if piece[0] == "daily"]
    line.inject("102", "anode_spike", 7)
    line.inject("104", "cold_pot")
    pieces += [piece for piece in past.tables(line, spec.start + 8 * DAY - 3600) if piece[0] == "daily"]
    past.record(site.history, iter([*pieces, *past.tables(line, spec.start + 8 * DAY)]))
    causes = line_board(site, spec.start + 7 * DAY, spec.start + 8 * DAY, LineSettings()).causes
    assert causes["102"][0].cause.startswith("Anode 7 draws") and causes["104"][0].name == "cold"
