import subprocess
import sys
import time
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from smeltwise import Site
from smeltwise.base.tables import delimited

HEAD = "time,asset,cell_voltage\n"
ONE = HEAD + "2026-01-15 06:00,101,4.1\n"


def test_the_plain_form_needs_no_set_up(plant):
    out = plant.run("import", plant.folder / "plain.csv").out
    assert "read 6 rows: 2 assets" in out
    assert plant.values("cell_voltage") == [4.123, 4.131, 4.118]
    assert plant.values("anode_current[1]", "102") == [19.6, 19.5]
    assert plant.values("operating_state", "102") == [0, 3, 3]
    assert plant.times("cell_voltage", of="known")[0] == "01-15 05:00"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: text.replace("2026-01-15 06:", "1/15/2026 6:").replace("0,10", "0 AM,10"),
        lambda text: "Line 1 export\n\n" + text + ",,,,,,\nTotal,,24.5,2401,99,120,\n",
        lambda text: text + text,
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
        lambda text: text.replace(",101,", ",101.0,").replace(",102,", ", 0102 ,"),
        lambda text: text.replace("cell_voltage", "Cell voltage (V)").replace("normal", "0"),
        lambda text: text.replace("state\n", "state\n,,V,kA,kA,kA,\n"),
    ],
)
@pytest.mark.parametrize("block_bytes", [100, 1 << 20])
def test_a_file_as_people_save_it_gives_the_clean_history(plant, other, change, block_bytes, monkeypatch):
    clean = (plant.folder / "plain.csv").read_text()
    plant.load(clean)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    other.load(change(clean))
    assert other.everything() == plant.everything()


def test_importing_twice_changes_nothing_and_a_correction_replaces(plant):
    plant.load(ONE + "2026-01-15 06:01,101,4.2\n")
    assert "nothing changed" in plant.load(ONE + "2026-01-15 06:01,101,4.2\n")
    plant.load(HEAD + "2026-01-15 06:00,101,\n2026-01-15 06:01,101,4.3\n")
    assert plant.values("cell_voltage") == [4.1, 4.3]


def test_a_file_of_midnights_is_known_when_each_day_ends(plant):
    plant.load("time,asset,bath_temperature\n2026-03-29,101,960\n")
    plant.load("time,asset,bath_level\n2026-03-29T00:00:00Z,101,18\n")
    plant.load("time,asset,acd\n2026-03-28T23:00:00Z,101,4\n")
    for name in ("bath_temperature", "bath_level", "acd"):
        assert (plant.times(name), plant.times(name, of="known")) == (["03-28 23:00"], ["03-29 22:00"])


def test_one_other_time_far_down_makes_midnights_moments(plant, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    days = "".join(f"2026-01-{day:02},101,960\n" for day in range(1, 20))
    plant.load(f"time,asset,bath_temperature\n{days}2026-01-20 08:00,101,961\n")
    assert plant.times("bath_temperature") == plant.times("bath_temperature", of="known")


def test_error_words_are_bad_samples_and_placeholders_are_none(plant):
    cells = ["4.1", "Bad Data", "#N/A", "NaN", "-9999", "inf", "about 4", "-", "NULL", "", "35", "4.2", "4.3"]
    out = plant.load(HEAD + "".join(f"2026-01-15 06:{i:02},101,{cell}\n" for i, cell in enumerate(cells)))
    assert plant.values("cell_voltage") == [4.1, *[None] * 6, 35, 4.2, 4.3]
    assert "10 samples, 6 of them bad, 1 outside the usual range" in out
    assert "line 8: 'about 4'" in out


def test_what_is_left_out_or_unused_is_said(plant):
    out = plant.load(
        "time,asset,cell_voltage,line_curent,anode_current[21]\n"
        "2026-01-15 06:00,101,4.1,400,20\n2026-01-15 06:00,999,4.2,400,\n"
        "2026-01-15 06:01,,4.1,400,20\n,101,4.1,400,20\n2026-01-15 06:02,101,4."
    )
    for said in (
        "'line_curent' (is it line_current?)",
        "not used until a group lists them: assets '999'",
        "kind or size: anode_current[21]",
        "1 row with no asset (line 4)",
        "1 row with no time (line 5)",
        "1 row cut off at the end of the file (line 6)",
    ):
        assert said in out
    assert (plant.values("cell_voltage"), plant.values("cell_voltage", "999")) == ([4.1], [4.2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "2026-01-15 06:00,101,4100.5\n", 'unit = "mV"'),
        ("time,asset,line_current\n2026-01-15 06:00,101,400000\n", 'unit = "A"'),
        ("time,asset,metal_level\n2026-01-15,101,220\n", 'unit = "mm"'),
        ("time,asset,bath_temperature\n2026-01-15,101,1233\n", 'unit = "K"'),
        ("time,asset,metal_tapped (kg)\n,,t\n2026-01-15,101,3.9\n", "is in t, but"),
        ("time;asset;metal_tapped\n2026-01-15;101;3.900\n", "could be 3.9 or 3900"),
        (HEAD + "01/02/2026 06:00,101,4.1\n", "--date-order"),
        (ONE + "2026-13-15 06:00,101,4.1\n", "line 3: '2026-13-15 06:00' is not a time"),
        (ONE + "2026-01-15 06:01,101,4,1\n", "line 3: 4 cells"),
        (HEAD + "2026-01-15 06:00,101,4.1 avg\n2026-01-15 06:01,101,4.2 avg\n", "not plain numbers"),
        (HEAD + "morning,101,4.1\n", "no row has a time"),
        ("time,asset,operating_state\n2026-01-15,101,stoped\n", "did you mean 'stopped'"),
        ("time,asset,operating_state\n2026-01-15,101,7\n", "7 is not an operating state"),
        ("time,asset,anode_current\n2026-01-15,101,20\n", "needs an index"),
        ("time,asset,cell_voltage,Cell Voltage\n2026-01-15,101,4,4\n", "both hold cell_voltage"),
        ("time,asset,volts\n2026-01-15,101,4\n", "no column named after a signal"),
        ("date,pot,volts\n2026-01-15,101,4\n", "again with --mapping"),
        ("", "is empty"),
    ],
)
def test_a_bad_file_gets_one_message_and_stores_nothing(plant, text, message):
    finished = plant.run("import", plant.folder / "daily.csv", plant.write("bad.csv", text))
    assert finished.code == 1
    assert message in finished.err
    assert "bad.csv" in finished.err
    assert len(finished.err.splitlines()) == (4 if "draft" in finished.err else 1)
    assert plant.everything() == {}


def test_options_settle_what_a_file_leaves_open(plant):
    text = "time;asset;metal_tapped;metal_level\n01/02/2026 06:00;101;3.900;220\n"
    plant.load(
        text, None, "--date-order", "day-first", "--decimal", ",", "--timezone", "-03:00", "--trust-values"
    )
    assert (plant.times("metal_tapped"), plant.values("metal_tapped")) == (["02-01 09:00"], [3900])
    assert plant.values("metal_level") == [220]


def test_a_stopped_pot_is_no_wrong_unit(plant):
    plant.load(HEAD + "2026-01-15 06:00,101,0\n2026-01-15 06:01,101,0.2\n")
    assert plant.values("cell_voltage") == [0, 0.2]


def test_a_dry_run_reports_and_touches_nothing(plant):
    assert "1 sample would be imported" in plant.load(ONE, None, "--dry-run")
    assert not (plant.folder / "data").exists()


def test_a_folder_is_read_in_counting_order(plant):
    (plant.folder / "in").mkdir()
    for name, text in {
        "9.csv": ONE,
        "10.CSV": ONE.replace("4.1", "4.2"),
        "11.csv": HEAD,
        "a.pdf": "",
    }.items():
        plant.write(f"in/{name}", text)
    assert "a.pdf is not a table" in plant.run("import", plant.folder / "in").out
    assert plant.values("cell_voltage") == [4.2]


def test_every_sheet_with_the_header_is_read(plant):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for month in (1, 2):
        sheet = book.create_sheet(f"Month {month}")
        sheet.append(["Time", "Asset", "cell_voltage", "tapping"])
        sheet.append([datetime.fromisoformat(f"2026-0{month}-15 06:00"), 101.0, 4 + month / 10, month == 2])
    book.save(plant.folder / "book.xlsx")
    assert "not read:" in plant.run("import", plant.folder / "book.xlsx").out
    assert (plant.values("cell_voltage"), plant.values("tapping")) == ([4.1, 4.2], [0, 1])


@pytest.mark.parametrize(
    "moment",
    [
        pd.Timestamp("2026-01-15 05:59:59.5"),
        pd.Timestamp("2026-01-15 05:00Z"),
        1768453200,
        "2026-01-15 06:00",
    ],
)
def test_parquet_times_of_any_type(plant, moment):
    pd.DataFrame({"time": [moment], "asset": [101.0], "cell_voltage": [4.1]}).to_parquet(
        plant.folder / "a.parquet"
    )
    plant.run("import", plant.folder / "a.parquet")
    assert plant.times("cell_voltage") == ["01-15 05:00"]


def test_simulated_data_never_passes_for_real(plant, other):
    table = pa.table({"time": [1768453200], "asset": ["101"], "cell_voltage": [4.1]})
    pq.write_table(
        table.replace_schema_metadata({"smeltwise.origin": "simulated"}), plant.folder / "twin.parquet"
    )
    assert "separately" in plant.run("import", plant.folder / "plain.csv", plant.folder / "twin.parquet").err
    plant.run("import", plant.folder / "twin.parquet")
    other.load(ONE, None, "--simulated")
    assert Site.open(plant.config).history.is_simulated()
    assert Site.open(other.config).history.is_simulated()


def test_killing_an_import_leaves_the_history_whole(plant):
    plant.load(ONE)
    before = plant.everything()
    rows = 5_000_000  # more than the history holds back before it writes a first file
    columns = {
        "time": 1768453200 + np.arange(rows),
        "asset": np.full(rows, 101),
        "cell_voltage": np.full(rows, 4.5),
    }
    pq.write_table(pa.table(columns), large := plant.folder / "large.parquet")
    command = [sys.executable, "-m", "smeltwise", "import", *[large] * 30, "--config", plant.config]
    with subprocess.Popen(command) as child:
        while not list(plant.folder.glob("data/history/.draft-*/*.parquet")):
            assert child.poll() is None
            time.sleep(0.02)
        child.kill()
    assert plant.everything() == before
    plant.load(ONE.replace("4.1", "4.2"))
    assert plant.values("cell_voltage") == [4.2]
    assert not list(plant.folder.glob("data/history/.draft-*"))
