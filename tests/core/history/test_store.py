import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from smeltwise import SmeltwiseError
from smeltwise.storage.history import parts, writer
from smeltwise.storage.history.segments import Segments
from smeltwise.storage.history.upkeep import expire, merge_segments
from support.sites import DAY, LINE, T0, make_site, store


def values(site, column="cell_voltage", asset="101"):
    return site.history.read([asset], column)["value"].tolist()


def test_the_same_import_changes_nothing_and_a_correction_wins(tmp_path):
    site = make_site(tmp_path)
    assert store(site, "101", [T0, T0 + 3], cell_voltage=[4.0, 4.5])
    assert not store(site, "101", [T0, T0 + 3], cell_voltage=[4.0, 4.5])
    store(site, "101", [T0, T0 + 3], cell_voltage=[None, 5.0])
    assert values(site) == [4.0, 5.0]
    assert store(site, "101", [T0, T0 + 3], cell_voltage=[4.0, 4.5])
    assert values(site) == [4.0, 4.5]
    store(site, "102", [T0], cell_voltage=3.0)
    store(site, "101", [T0], line_current=400)
    assert not store(site, "101", [T0, T0 + 3], cell_voltage=[4.0, 4.5])


def test_a_write_that_fails_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PART_BYTES", 1)
    site = make_site(tmp_path)
    with pytest.raises(SmeltwiseError, match="1970"), site.history.writing("import") as adding:
        adding.add(pa.table({"asset": ["101"], "time": [T0], "cell_voltage": [4.0]}))
        assert values(site) == []
        adding.add(pa.table({"asset": ["101"], "time": [-5], "cell_voltage": [4.0]}))
    assert not list(site.data_dir.rglob("*.parquet"))


def test_shuffled_rows_of_many_assets_come_back_by_asset_and_period(tmp_path):
    site, random = make_site(tmp_path), np.random.default_rng(0)
    asset, time = np.divmod(random.permutation(90_000), 30_000)
    with site.history.writing("import") as adding:
        adding.add(
            pa.table({"asset": (101 + asset).astype(str), "time": T0 + time, "noise": time + asset / 4})
        )
    read = site.history.read(["103", "101"], "noise", T0 + 100, T0 + 103)
    assert read["asset"].tolist() == ["103"] * 3 + ["101"] * 3
    assert read["value"].tolist() == [100.5, 101.5, 102.5, 100, 101, 102]


@pytest.mark.parametrize("most_kept", [1, 700])
def test_assets_that_are_read_in_turn_share_row_groups_and_keep_their_own_samples(
    tmp_path, monkeypatch, most_kept
):
    monkeypatch.setattr(writer, "PART_BYTES", 1)
    monkeypatch.setattr(parts, "MOST_KEPT", most_kept)
    site, random, assets = make_site(tmp_path), np.random.default_rng(0), ["101", "102", "103"]
    time, number = np.divmod(np.arange(120_000), 3)
    cells = random.normal(4, 0.1, len(time)).astype(np.float32)
    empty = random.random(len(time)) < np.where(number == 1, 0.3, 0.0005)
    rows = {"asset": np.array(assets)[number], "time": T0 + time, "cell_voltage": pa.array(cells, mask=empty)}
    with site.history.writing("import") as adding:
        for half in (pa.table(rows).slice(60_000), pa.table(rows).slice(0, 60_000)):
            adding.add(half)
    history, unpacked, table = site.history.in_turn(), [], parts.Part.table
    monkeypatch.setattr(parts.Part, "table", lambda *given: unpacked.append(given) or table(*given))
    for own, asset in enumerate(assets):
        [track] = history.tracks([asset], ["cell_voltage"], T0 + 50, T0 + 39_000)
        wanted = (number == own) & ~empty & (time >= 50) & (time <= 39_000)
        np.testing.assert_array_equal(track.time, T0 + time[wanted])
        np.testing.assert_array_equal(track.values[0], cells[wanted])
    assert len(unpacked) == (4 if most_kept > 1 else 6)


def test_a_worker_is_sent_no_index_and_reads_the_same(tmp_path):
    site = make_site(tmp_path)
    store(site, "101", [T0], cell_voltage=4.0)
    size = len(pickle.dumps(site.history.segments))
    assert values(site) == [4.0]
    assert len(pickle.dumps(site.history.segments)) == size
    sent = pickle.loads(pickle.dumps(site.history))
    assert sent.read(["101"], "cell_voltage")["value"].tolist() == [4.0]


def test_a_whole_day_is_known_when_it_ends_even_if_it_is_short(tmp_path):
    site = make_site(tmp_path, site='timezone = "Europe/Oslo"')
    start, _ = site.period("2026-03-29", "2026-03-30")
    store(site, "101", [start], whole_days=True, bath_temperature=960)
    store(site, "101", [start + 60], alumina_sample=2.5)
    lags = [site.history.read(["101"], name) for name in ("bath_temperature", "alumina_sample")]
    assert [(read["known"] - read["time"])[0].total_seconds() / 3600 for read in lags] == [23, 4]


def test_a_torn_file_is_a_gap_that_importing_again_mends(tmp_path):
    site = make_site(tmp_path)
    store(site, "101", [T0], cell_voltage=4.0)
    [file] = site.data_dir.rglob("*.parquet")
    store(site, "101", [T0 + 3], cell_voltage=4.5)
    file.write_bytes(file.read_bytes()[:40])
    assert values(site) == [4.5]
    assert file.parent.name in "".join(site.history.damaged)
    store(site, "101", [T0], cell_voltage=4.0)
    assert values(site) == [4.0, 4.5]


def test_a_later_format_is_refused_and_not_misread(tmp_path):
    store(site := make_site(tmp_path), "101", [T0], cell_voltage=4.0)
    [index] = site.data_dir.rglob("index.json")
    index.write_text(json.dumps({"format": 99, "parts": [{"spans": [], "rows": 1}]}))
    with pytest.raises(SmeltwiseError, match="later version"):
        values(make_site(tmp_path))


def test_merging_keeps_every_sample_and_the_last_word(tmp_path):
    site = make_site(tmp_path)
    for number in range(35):
        store(site, "101", [T0 + number, T0 + number + 1], "live", cell_voltage=[number, -1.0])
    merge_segments(site.history)
    assert len(site.history.segments.list()) == 5
    assert values(site) == [*range(35), -1]


def test_merging_goes_on_after_a_crash_left_the_merged_segments_behind(tmp_path, monkeypatch):
    site = make_site(tmp_path)
    for number in range(16):
        store(site, "101", [T0 + number], "live", cell_voltage=number)
    with monkeypatch.context() as patch:
        patch.setattr(Segments, "remove", lambda *_: None)
        merge_segments(site.history)
    merge_segments(site.history)
    assert len(site.history.segments.list()) == 1
    assert values(site) == [*range(16)]


def test_retention_makes_room_on_a_disk_that_cannot_take_a_new_folder(tmp_path, monkeypatch):
    def refuse(path, *_, **__):
        if not path.exists():
            raise OSError("No space left on device")

    site = make_site(tmp_path)
    for day in range(4):
        store(site, "101", [T0 + day * DAY], "live", cell_voltage=day)
    monkeypatch.setattr(Path, "mkdir", refuse)
    expire(site.history, DAY)
    assert values(site) == [2, 3]
    assert len(list(site.history.segments.folder.rglob("*.parquet"))) == 2


def test_a_day_that_has_partly_expired_keeps_its_figures(tmp_path):
    site = make_site(tmp_path, site='timezone = "Asia/Shanghai"')
    midnight, names = T0 - 8 * 3600, ["ae_count", "voltage_coverage", "mean_voltage"]
    for start in range(midnight, midnight + 3 * DAY, DAY // 4):
        time = np.arange(start, start + DAY // 4, 10)
        store(site, "101", time, "live", cell_voltage=np.where(time == start + 600, 30, 4))
    before = site.daily(names, midnight, midnight + 3 * DAY)
    assert before["ae_count"][0] == 4
    expire(site.history, 2 * DAY)
    store(site, "101", [midnight, midnight + 2 * DAY], whole_days=True, line_current=400)
    assert site.daily(names, midnight, midnight + 3 * DAY).equals(before)


def test_retention_removes_only_old_recorded_fast_samples(tmp_path):
    site = make_site(tmp_path)
    store(site, "102", [T0], cell_voltage=4.0)
    store(site, "101", [T0], "kept", voltage_setpoint=4.0)
    for day in (0, 1, 2, 3, 4000):  # the last after a jump of the clock
        store(site, "101", [T0 + day * DAY], "live", cell_voltage=day)
    expire(site.history, 2 * DAY)
    assert values(site) == [2, 3, 4000]
    assert values(site, asset="102") == values(site, "voltage_setpoint") == [4.0]


def test_daily_figures_are_derived_and_yield_to_the_plants_own(tmp_path):
    site = make_site(tmp_path, LINE)
    time = T0 + np.arange(0, DAY + DAY // 2, 3)
    voltage = 4 + 0.01 * (-1) ** np.arange(len(time))
    voltage[1000:1020] = voltage[1025:1035] = voltage[9000:9010] = 28  # the first two are one anode effect
    store(site, "101", time, cell_voltage=voltage, line_current=400, voltage_setpoint=4.0)
    names = [
        "mean_voltage",
        "mean_current",
        "noise",
        "ae_count",
        "ae_minutes",
        "ae_overvoltage",
        "voltage_coverage",
    ]
    days = site.daily(names, T0, T0 + 3 * DAY).query("asset == '101'")[names].to_numpy()
    overvoltage = 24_000 * 120 / DAY
    assert days[0] == pytest.approx([4 + overvoltage / 1000, 400, 20, 2, 2, overvoltage, 1], rel=1e-3)
    assert days[1] == pytest.approx([np.nan, np.nan, np.nan, 0, 0, 0, 0.5], rel=1e-2, nan_ok=True)
    assert np.isnan(days[2]).all()
    assert not site.close_days()
    store(site, "101", [T0], whole_days=True, noise=33)
    store(site, "101", [T0 + 1], cell_voltage=4.0)
    assert site.daily(["noise"], T0, T0 + DAY)["noise"][0] == 33
