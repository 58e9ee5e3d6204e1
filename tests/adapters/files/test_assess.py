"""`smeltwise assess`, as someone with nothing but a file would run it."""

import re

import pytest

from smeltwise import Site
from support.commands import smeltwise
from support.meeting_line import GROUP, reports
from support.sites import write_site

BROKEN = """
class Broken(Advisor):
    name = "broken"
    every = "1d"
    inputs = (Input("noise", span="3d", every="1d"),)
    outputs = (Estimate("guess"),)

    def train(self, data):
        raise ValueError("<b>no</b>")
"""


@pytest.mark.filterwarnings("ignore:Glyph")  # a plot's font has no Chinese
def test_a_file_alone_gives_one_page_and_leaves_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports().to_csv("daily.csv", index=False)
    done = smeltwise("assess", "daily.csv", "--current", 400, "--power-price", 50)
    assert done.code == 0, done.err
    page = (tmp_path / "assessment.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["assessment.html", "daily.csv"]
    assert not re.search(r'(src|href)="(?!data:)', page) and "cannot be made" not in page
    for told in (
        "Pot 103, cold",
        "槽=12",
        "The data lacks cell_voltage",
        "<td>cell_voltage</td><td>Voltage across the pot</td><td>every few seconds</td>",
        "<td>cf4_measured</td>",
        "A pot has slack if",
        "including any days on which a pot was settling",
        "Scores on later data",
        "They need ae_minutes",
    ):
        assert told in page
    # These voltages are pure noise, which no model forecasts better than a pot's median.
    assert (
        "The data supports the voltage advisor, which does not beat its baseline" in done.out
        and "of 12 pots" in done.out
    )


def test_a_plants_own_form_gets_a_draft_mapping_that_leads_to_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"time": "Day", "asset": "Pot", "bath_temperature": "Bath temp"}
    reports(days=5)[[*names]].rename(columns=names).replace("槽=12", "112").to_csv("own.csv", index=False)
    first = smeltwise("assess", "own.csv")
    assert first.code == 1 and "--mapping own.mapping.toml" in first.err
    assert max(map(len, first.err.splitlines())) <= 100
    done = smeltwise("assess", "own.csv", "--mapping", "own.mapping.toml")
    assert "1 signal of 12 pots" in done.out and "--undo" not in done.out


def test_what_cannot_be_made_is_told_and_the_site_is_left_as_it_was(tmp_path):
    config = write_site(tmp_path, GROUP.partition("properties")[0], broken=BROKEN)
    reports()[["time", "asset", "noise"]].to_csv(tmp_path / "noise.csv", index=False)
    done = smeltwise("assess", tmp_path / "noise.csv", "--out", tmp_path, config=config)
    page = (tmp_path / "assessment.html").read_text(encoding="utf-8")
    assert (
        "The data lacks mean_voltage" in page
        and "ValueError: &lt;b&gt;no" in page
        and "give --current" in done.out
    )
    assert Site.open(config).history.span() is None
    assert "there is no history" in smeltwise("assess", config=config).err
