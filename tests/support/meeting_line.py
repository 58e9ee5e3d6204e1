"""A made-up line's daily reports, with a cold, a settling and a stopped pot."""

import numpy as np
import pandas as pd

from smeltwise import Site
from smeltwise_files.importing import import_files
from support.sites import write_site

POTS = [*map(str, range(101, 112)), "槽=12"]
COLD, SETTLING, STOPPED = "103", "105", "107"
GROUP = f'[groups.line1]\nassets = {POTS}\nproperties = {{ nominal_current = "400 kA" }}\n'
USUAL = {
    "mean_voltage": (4.05, 0.006),
    "noise": (15, 1),
    "bath_temperature": (958, 1.2),
    "bath_level": (18, 0.4),
    "metal_level": (25, 0.4),
    "metal_tapped": (3030, 30),
}


def reports(last_day="2026-03-31", days=60):
    random = np.random.default_rng(0)
    dates = pd.date_range(end=last_day, periods=days).strftime("%Y-%m-%d")
    rows = pd.MultiIndex.from_product([dates, POTS], names=["time", "asset"]).to_frame(index=False)
    day = np.arange(len(rows)) // len(POTS) - days + 1  # 0 is the last
    for name, (level, scatter) in USUAL.items():
        rows[name] = random.normal(level, scatter, len(rows)).round(3)
    rows["voltage_setpoint"] = np.where((rows.asset == COLD) & (day > -10), 4.02, 4.04)
    rows["pot_age"] = np.where(rows.asset == SETTLING, days + 5, 900) + day
    rows.loc[rows.asset == SETTLING, "bath_temperature"] += 25
    rows.loc[(rows.asset == COLD) & (day == 0), "bath_temperature"] = 941
    rows["operating_state"] = np.where((rows.asset == STOPPED) & (day > -4), 2, 0)
    return rows


def site_with(folder, rows, config="", site=""):
    made = Site.open(write_site(folder, GROUP + config, site))
    rows.to_csv(folder / "daily.csv", index=False)
    import_files(made, [folder / "daily.csv"])
    return made
