"""Clean daily reports are spoilt by seeded slips. A report then stays within 5 %, refuses or gives no figure, and
no voltage advice rests on a spoilt value."""

import shutil

import numpy as np
import pandas as pd
import pytest

from support.hinge_line import HingeLine
from support.importing_plant import ImportingPlant, Refused

POTS = HingeLine(pots=20).assets
CONFIG = ('nominal_current = "300 kA"', "[advisors.voltage]\n")
PERIOD = ("--from", "2026-01-01", "--to", "2026-03-02")
MEASURED = ["mean_voltage", "mean_current", "noise", "metal_tapped", "bath_temperature", "metal_level"]
COLUMNS = [*MEASURED, "voltage_setpoint", "ae_count", "ae_minutes", "pot_age"]
SENTINELS = [-1, -999, -9999, 32767, 65535, 99999, 999999]
UNITS = [
    ("mean_voltage", 1000),
    ("voltage_setpoint", 1000),
    ("mean_current", 1000),
    ("noise", 0.001),
    ("metal_tapped", 0.001),
    ("metal_tapped", 2.20462),
    ("metal_level", 10),
    ("metal_level", 0.01),
    ("bath_temperature", 1.83),  # about °F
    ("ae_minutes", 60),
    ("ae_minutes", 1 / 60),
]


def clean_days():
    """60 days, in whose second half ten pots run 100 mV lower."""
    line, random = HingeLine(pots=20), np.random.default_rng(0)
    line.knee -= 1
    line.setpoints += 0.1
    before = line.reports(30)
    line.setpoints[:10] -= 0.1
    days = pd.concat([before, line.reports(30)], ignore_index=True)
    days["mean_current"] = np.repeat(random.normal(300, 0.3, 60), 20)
    days["ae_count"] = random.poisson(0.3, len(days)).astype(float)
    days["ae_minutes"] = days["ae_count"] * random.uniform(0.7, 2, len(days))
    days[COLUMNS] = days[COLUMNS].astype(float).round(3)
    return days


CLEAN = clean_days()
STEPS = pd.DataFrame({"time": "2026-01-31 08:00", "asset": POTS[:10], "voltage_setpoint_applied": -0.1})


def site(folder, *files):
    plant = ImportingPlant(folder, POTS, *CONFIG)
    for rows in (*files, STEPS):
        plant.load(rows)
    return plant


def figures(plant):
    """Every report's main figures, by name. A report that refuses has none."""

    def pfc():
        rows = plant.report("pfc", *PERIOD).set_index("source")
        return rows.loc["total", ["CF4 kg", "CO2e t", "CO2e t/t"]]

    def energy():
        rows = plant.report("energy", *PERIOD).set_index("figure")
        return pd.concat(
            [rows["before"], rows["after"], rows["effect"].iloc[:2]], keys=["before", "after", "effect"]
        )

    def line():
        rows = plant.report("line", *PERIOD).set_index("asset")
        return rows[["mean_voltage", "current_efficiency", "energy", "bath_temperature"]].stack()

    def potential():
        return plant.report("potential", *PERIOD)[["high"]].sum(min_count=1)

    found = {}
    for read in (pfc, energy, line, potential):
        try:
            found |= {(read.__name__, name): float(value) for name, value in read().items()}
        except Refused:
            continue
    return found


def advice(plant, trained):
    """The setpoints that the model of the site `trained` advises, by time and pot."""
    if plant is not trained:
        [models] = trained.folder.glob("*/models")
        shutil.copytree(models, plant.folder / models.relative_to(trained.folder))
    plant.run("replay", "voltage", "--model", "1", "--out", plant.folder / "advice.csv", *PERIOD)
    rows = plant.table("advice").query("name == 'voltage_setpoint'")
    return rows.set_index(["time", "asset"])["value"].dropna()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    plant = site(tmp_path_factory.mktemp("clean"), CLEAN)
    plant.run("train", "voltage")
    plant.figures = figures(plant)
    assert np.isfinite(list(plant.figures.values())).all()
    assert len(advice(plant, plant)) > 100
    return plant


def assert_near(plant, clean, blanks=False):
    found = figures(plant)
    given = {name: value for name, value in found.items() if not np.isnan(value)}
    assert given == pytest.approx({name: clean.figures[name] for name in given}, rel=0.05)
    assert blanks or given.keys() == clean.figures.keys()


def cells(random, share):
    return pd.DataFrame(random.random((len(CLEAN), len(COLUMNS))) < share, columns=COLUMNS).reindex(
        columns=CLEAN.columns, fill_value=False
    )


@pytest.mark.parametrize(("column", "factor"), UNITS)
@pytest.mark.parametrize("first", [0, 900], ids=["throughout", "in a later file"])
def test_a_wrong_unit(tmp_path, clean, column, factor, first):
    later = CLEAN[first:].assign(**{column: CLEAN[column] * factor})
    try:
        plant = site(tmp_path, *([CLEAN[:first]] if first else []), later)
    except Refused as refusal:
        assert column in str(refusal)
        return
    assert_near(plant, clean, blanks=True)


@pytest.mark.parametrize("seed", range(2))
def test_sentinels(tmp_path, clean, seed):
    random = np.random.default_rng(seed)
    spoilt = cells(random, 0.02)
    days = CLEAN.copy()
    days[COLUMNS] = days[COLUMNS].mask(spoilt, random.choice(SENTINELS, (len(days), len(COLUMNS))))
    plant = site(tmp_path / "spoilt", days)
    assert_near(plant, clean)
    # What the values were must not matter: the advice is that for another draw of sentinels.
    days[COLUMNS] = days[COLUMNS].mask(spoilt, -12345)
    pd.testing.assert_series_equal(advice(plant, clean), advice(site(tmp_path / "other", days), clean))


@pytest.mark.parametrize("seed", range(2))
def test_freezes(tmp_path, clean, seed):
    """A pot's whole row, or one of its measurements, repeats for 20 days."""
    random, days = np.random.default_rng(seed), CLEAN.copy()
    frozen = dict(zip(random.permutation(POTS), [COLUMNS, *[[name] for name in MEASURED]], strict=False))
    known = []
    for pot, columns in frozen.items():
        first = random.integers(5, 40)
        rows = days.index[days["asset"] == pot][first : first + 20]
        days.loc[rows, columns] = days.loc[rows[0], columns].to_numpy()
        if {"mean_voltage", "noise"} & set(columns):
            # A freeze is known within a week.
            known += [(day, pot) for day in days["time"][rows[8:]]]
    plant = site(tmp_path, days)
    assert_near(plant, clean)
    advised = {(pd.Timestamp(time[:10]), pot) for time, pot in advice(plant, clean).index}
    assert not advised & set(known)


def test_duplicates(tmp_path, clean):
    twice = pd.concat([CLEAN, CLEAN.sample(frac=0.2, random_state=0)]).sample(frac=1, random_state=0)
    plant = site(tmp_path, twice, CLEAN[400:800], STEPS)
    assert figures(plant) == pytest.approx(clean.figures)
    pd.testing.assert_series_equal(advice(plant, clean), advice(clean, clean))


@pytest.mark.parametrize("seed", range(2))
def test_gaps(tmp_path, clean, seed):
    """Blank cells, lost rows, and a lost day."""
    random = np.random.default_rng(seed)
    days = CLEAN.mask(cells(random, 0.02))
    lost = (random.random(len(days)) < 0.02) | (days["time"] == random.choice(days["time"]))
    assert_near(site(tmp_path, days[~lost]), clean)


def test_an_import_that_is_undone_leaves_every_result_as_it_was(tmp_path, clean):
    plant = site(tmp_path, CLEAN).load(
        CLEAN[200:].assign(ae_minutes=CLEAN["ae_minutes"] * 2, noise=CLEAN["noise"] + 20)
    )
    assert plant.co2e(*PERIOD) > 1.5 * clean.figures["pfc", "CO2e t"]
    plant.run("import", "--undo", "last")
    assert figures(plant) == clean.figures
    pd.testing.assert_series_equal(advice(plant, clean), advice(clean, clean))
