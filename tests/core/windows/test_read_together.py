"""Assets that are read together, and in pieces of time, give what each gives alone."""

import numpy as np
import pytest

from smeltwise.base.times import Grid
from smeltwise.learning import levels
from smeltwise.windows import series
from smeltwise.windows.dataset import StoredDataset
from smeltwise.windows.samples import StoredSamples
from support.sites import DAY, T0, make_site, store

LINES = """
[groups.line1]
assets = ["101..105"]
properties = { nominal_current = "400 kA", anodes = 2 }
[groups.line2]
assets = ["201..202"]
properties = { nominal_current = "400 kA", anodes = 1 }
"""
END = T0 + 3 * DAY


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With gaps, a frozen voltage, a stop and a boost. Pot 104 has no samples."""
    site, chance = make_site(tmp_path_factory.mktemp("site"), LINES), np.random.default_rng(0)
    for pot in ("101", "102", "103", "105", "201", "202"):
        time = np.delete(np.arange(T0, END, 30), np.arange(300) + chance.integers(8000))
        volts, current, anode = chance.normal([[4], [400], [20]], [[0.02], [1], [1]], (3, len(time)))
        volts[chance.integers(7000) :][:900] = 4.01
        volts[chance.integers(7000) :][:400] = 0.2
        store(site, pot, time, cell_voltage=volts, line_current=current, anode_current_1=anode)
    store(site, "102", [END - 60], feed_boost_applied=1)
    return site


@pytest.mark.parametrize("name", ["pseudo_resistance", "anode_current"])
def test_a_series_is_the_same_when_it_is_read_ahead(site, monkeypatch, name):
    monkeypatch.setattr(series, "MOST_ASSETS", 3)
    monkeypatch.setattr(series, "VALUES_AT_ONCE", 20_000)
    data = StoredDataset(site.history, list(site.config.groups.values()), (), "1min", T0, END)
    grid = Grid(60, site.zone)
    for pot in (*data.assets, "103", "103", "101"):
        alone = StoredSamples(site.history, site.config.group_of[pot], [pot])
        expected = alone.bins(name, grid, int(grid.index(T0)) + 1, int(grid.index(END)), "mean")
        found = data.series(name, pot, "1min", "mean")[1]
        np.testing.assert_array_equal(found, np.nan if pot == "104" else expected.reshape(found.shape))
        found[:] = 0  # the caller's own


def test_levels_are_the_same_for_a_line_as_for_each_pot(site):
    signals = [site.config.signals[name] for name in ("cell_voltage", "anode_current")]
    pots = site.config.groups["line1"].assets
    together = levels._levels(site, signals, pots, END)
    assert np.isfinite(together["cell_voltage"]).sum() == 4
    for number, pot in enumerate(pots):
        for name, alone in levels._levels(site, signals, [pot], END).items():
            np.testing.assert_array_equal(together[name][number], alone[0])
