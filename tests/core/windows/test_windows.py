import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smeltwise import Input, Rows
from smeltwise.windows import chunks
from smeltwise.windows.batches import Windows
from smeltwise.windows.dataset import StoredDataset
from smeltwise.windows.samples import MemorySamples
from support.sites import DAY, LINE, T0, make_site, store

DELAY, MAX_AGE = 7, 20
AGGREGATES = {"mean": np.mean, "min": np.min, "max": np.max, "sum": np.sum, "std": np.std}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    signals = f'[signals.feed_rate]\ndelay = "{DELAY}s"\nmax_age = "{MAX_AGE}s"'
    return make_site(tmp_path_factory.mktemp("site"), LINE + signals).config


def plain_bin(samples, start, end, agg):
    """One bin, straight from the definition."""
    known = sorted((time + DELAY, value) for time, value in samples.items() if time + DELAY <= end)
    inside = [value for time, value in known if time > start]
    good = [value for value in inside if not np.isnan(value)]
    if agg in ("sum", "std"):
        return AGGREGATES[agg](good) if agg == "sum" or len(good) > 1 else np.nan
    if not inside:
        return known[-1][1] if known and end - known[-1][0] <= MAX_AGE else np.nan
    return inside[-1] if agg == "last" else AGGREGATES[agg](good) if good else np.nan


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 150), st.sampled_from([1.0, 2.0, 5.0, np.nan])),
        min_size=1,
    ),
    moments=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 200)), min_size=1, max_size=5),
    step=st.sampled_from([1, 3, 10, 60]),
    agg=st.sampled_from(["last", *AGGREGATES]),
)
def test_a_window_holds_just_what_was_known(config, rows, moments, step, agg):
    samples = MemorySamples(config.groups["line1"], config.signals, config.zone)
    asset, time, value = map(np.array, zip(*rows, strict=True))
    samples.add(pa.table({"asset": (101 + asset).astype(str), "time": T0 + time, "feed_rate": value}))
    inputs = [
        Input("feed_rate", f"{step}s", f"{4 * step}s", agg=agg, optional=True),
        Input("feed_rate", last=2, span="1h", name="last", optional=True),
    ]
    number, moment = map(np.array, zip(*moments, strict=True))
    batch = Windows(samples, inputs, number, T0 + moment).batch()
    for row, (pot, now) in enumerate(moments):
        own = {time: value for asset, time, value in rows if asset == pot}
        ends = now // step * step + step * np.arange(-3, 1)
        expected = [plain_bin(own, end - step, end, agg) for end in ends]
        np.testing.assert_allclose(batch["feed_rate"][row], expected, rtol=1e-6, atol=1e-6)
        assert (batch.times("feed_rate")[row].astype(int) == T0 + ends).all()
        last = [np.nan, np.nan, *sorted(time for time in own if time + DELAY <= now)][-2:]
        np.testing.assert_array_equal(batch["last"][row], [own.get(time, np.nan) for time in last])
        np.testing.assert_array_equal(batch.ages("last")[row], now - np.array(last))


def dataset(site, *inputs, every="1min", end=T0 + 30 * DAY):
    return StoredDataset(site.history, list(site.config.groups.values()), inputs, every, T0, end)


def test_a_missing_daily_report_is_a_gap_and_today_is_not_known(tmp_path):
    site = make_site(tmp_path)
    store(site, "101", T0 + DAY * np.array([0, 2, 3]), whole_days=True, mean_voltage=[4.0, 4.25, 4.5])
    data = dataset(site, Input("mean_voltage", "1d", "3d", min_good=0.1))
    rows = Rows("101", T0 + np.array([DAY - 1, 2 * DAY, 3 * DAY, 4 * DAY - 1]))
    [batch] = data.batches(rows)
    np.testing.assert_array_equal(batch["mean_voltage"], [[4.0, np.nan, 4.25]] * 2)
    assert data.causes(rows).tolist() == [
        "no data for mean_voltage",
        "mean_voltage is bad or too old",
        "",
        "",
    ]


def test_resistance_and_anode_effect_are_derived_unless_the_plant_gives_them(tmp_path):
    site = make_site(tmp_path)
    store(site, "101", T0 + np.array([0, 3, 6]), cell_voltage=[4.05, 30, 4.05], line_current=400)
    store(site, "101", [T0 + 6], pseudo_resistance=7.0)
    data = dataset(site, Input("pseudo_resistance", "3s", "9s"), Input("anode_effect", "3s", "9s"))
    [batch] = data.batches(Rows("101", [T0 + 6]))
    assert batch["pseudo_resistance"][0] == pytest.approx([6, 70.875, 7])
    assert batch["anode_effect"][0].tolist() == [0, 1, 0]


def test_only_normal_pots_on_an_undisturbed_line_reach_an_advisor(tmp_path):
    site = make_site(tmp_path)
    minute = np.arange(600)
    outage, shunted = (minute >= 100) & (minute < 110), (minute >= 200) & (minute < 210)
    voltage = np.where(outage | shunted, 0.1, 4.0)
    store(site, "101", T0 + 60 * minute, cell_voltage=voltage, line_current=np.where(outage, 0, 400))
    store(site, "101", T0 + 60 * np.array([400, 410, 420]), operating_state=[3, 0, 9])
    store(site, "101", T0 + 60 * np.array([430, 440]), operating_state_override=[0, np.nan])
    store(site, "102", [T0], cell_voltage=4.0, pot_age=2)
    expected = {
        0: "", 105: "disturbed", 139: "disturbed", 140: "", 205: "stopped", 220: "starting", 340: "",
        405: "special", 415: "", 425: "special", 435: "", 445: "special",
    }  # fmt: skip
    data = dataset(site, Input("cell_voltage", "1min", "1min"))
    causes = data.causes(Rows("101", T0 + 60 * np.array(list(expected))))
    assert [cause.rpartition(" ")[2] for cause in causes] == list(expected.values())
    assert data.causes(Rows(["102", "103"], [T0, T0])).tolist() == [
        "operating state is starting",
        "no data for cell_voltage",
    ]


def test_windows_do_not_depend_on_how_the_history_is_cut(tmp_path, monkeypatch):
    site, random = make_site(tmp_path), np.random.default_rng(1)
    for asset in ("101", "102"):
        time = T0 + np.sort(random.choice(2 * DAY, 3000, replace=False))
        currents = {
            f"anode_current_{i}": np.where(random.random(3000) < 0.1, None, 20 + i).tolist() for i in (1, 2)
        }
        store(site, asset, time, cell_voltage=random.normal(4, 0.1, 3000), line_current=400, **currents)
    inputs = (
        Input("pseudo_resistance", "10min", "3h", agg="mean"),
        Input("anode_current", "1min", "5min", agg="max"),
    )
    data = dataset(site, *inputs, every="30min", end=T0 + 2 * DAY)

    def digests():
        return {int(place): b.digest(row) for b in data.batches() for row, place in enumerate(b.index)}

    whole = digests()
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 10)
    assert digests() == whole
    assert len(set(whole.values())) > 150


@settings(max_examples=50)
@given(
    moments=st.lists(st.tuples(st.integers(0, 1), st.integers(60, 200)), min_size=1, max_size=30),
    kept=st.lists(st.integers(0, 29), max_size=30),
)
def test_work_on_shared_windows_is_done_once_and_gives_each_row_its_own_answer(config, moments, kept):
    samples = MemorySamples(config.groups["line1"], config.signals, config.zone)
    time, feed = np.tile(np.arange(200), 2), np.arange(400) / 2
    samples.add(pa.table({"asset": np.repeat(["101", "102"], 200), "time": T0 + time, "feed_rate": feed}))
    inputs = [Input("feed_rate", f"{step}s", "1min", name=f"every {step}") for step in (1, 20, 30)]
    asset, second = np.array(sorted(moments)).T
    whole, calls = Windows(samples, inputs, asset, T0 + second).batch(), []

    def work(batch):
        calls.append(batch.rows)
        return {"sums": (batch["every 20"].sum(axis=1), batch["every 30"]), "time": batch.time}

    said = whole.once(work, "every 20", "every 30")
    assert calls == [len(set(zip(asset, second // 20, second // 30, strict=True)))]
    newest = T0 + np.maximum(second // 20 * 20, second // 30 * 30)
    np.testing.assert_array_equal(said["time"].astype(int), newest)
    rows = np.array([row for row in kept if row < whole.rows], int)
    for batch, places in ((whole, slice(None)), (whole.select(rows), rows)):
        sums, window = batch.once(work, "every 20", "every 30")["sums"]
        np.testing.assert_array_equal(sums, whole["every 20"].sum(axis=1)[places])
        np.testing.assert_array_equal(window, whole["every 30"][places])


@pytest.mark.parametrize("moments", [np.arange(600, 3000, 5), np.array([700, 2900])])
def test_overlapping_windows_give_the_same_in_parts_by_bin_and_in_another_process(tmp_path, moments):
    site, random = make_site(tmp_path), np.random.default_rng(0)
    for asset in ("101", "102"):
        currents = {f"anode_current_{i}": random.normal(20, 1, 3000) for i in (1, 2)}
        store(site, asset, T0 + np.arange(3000), **currents)
    data = dataset(site, Input("anode_current", "10s", "10min", agg="mean"), every="5s", end=T0 + 3000)
    [batch] = data.batches(Rows.join([Rows(asset, T0 + moments) for asset in ("101", "102")]))
    sent, some, sizes = pickle.loads(pickle.dumps(batch)), batch.part("anode_current", slice(1, 4)), []

    def shares(currents):
        sizes.append(currents.size)
        return currents / currents.sum(axis=1, keepdims=True)

    by_bin, whole = batch.by_bin(shares, "anode_current"), batch["anode_current"]
    assert sizes[0] <= 2 * 2 * 300
    np.testing.assert_array_equal(by_bin, shares(whole))
    np.testing.assert_array_equal(some, whole[1:4])
    np.testing.assert_array_equal(sent["anode_current"], whole)
    one = batch.select([1]).windows["anode_current"]
    assert one.bins is None
    np.testing.assert_array_equal(one.distinct, whole[[1]])


@pytest.mark.parametrize("renewed", [True, False])
def test_a_state_of_days_ago_holds_among_rows_of_every_second(tmp_path, renewed):
    site, time = make_site(tmp_path), T0 + 2 * DAY + np.arange(3600)
    for asset, state in (("101", 3), ("102", 0)):
        store(site, asset, [T0], operating_state=state)
        states = [state if renewed or asset == "102" else None] * len(time)
        store(
            site, asset, time, operating_state=states, feed_rate=[100, None] * 1800, tapping=[None, 1] * 1800
        )
    inputs = [Input("feed_rate", "1s", "2s", agg="sum"), Input("tapping", "1s", "2s", agg="sum")]
    data = StoredDataset(site.history, [site.config.groups["line1"]], inputs, "1s", T0, T0 + 3 * DAY)
    rows = Rows(["101", "102"], time[[3001, 3001]])
    assert data.causes(rows).tolist() == ["operating state is special", ""]
    [batch] = data.batches(rows)
    assert (batch["feed_rate"].tolist(), batch["tapping"].tolist()) == ([[100, 0]], [[0, 1]])
