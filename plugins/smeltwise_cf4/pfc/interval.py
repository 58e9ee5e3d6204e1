"""How sure the low-voltage total is, by the campaign that the cf4 advisor's model learnt from."""

import numpy as np
import pandas as pd

from smeltwise import Site, SmeltwiseError
from smeltwise_cf4.pfc.account import LOW_VOLTAGE, SEEN
from smeltwise_cf4.pfc.summary import number
from smeltwise_cf4.pots import WIDEST_USEFUL, total_spread, why_no_interval


def low_voltage_interval(site: Site, pots: pd.DataFrame) -> str:
    """A sentence, or nothing without a total or a model. `pots` is the account by pot."""
    low = pots[pots["source"] == LOW_VOLTAGE].dropna(subset="CF4 kg")
    try:
        advisor = site.config.advisor("cf4").advisor
        if low.empty or not (version := site.models.version_for(advisor)):
            return ""
        notes = site.models.load(advisor, version).notes
    except SmeltwiseError:
        return ""
    if np.isnan(spread := total_spread(notes, len(low), low[SEEN].sum())):
        return f" The low-voltage CF4 has no interval: {why_no_interval(notes)}."
    mass = low["CF4 kg"].sum()
    return (
        f" By the campaign of model {version}, the 90 % interval of the low-voltage CF4 that has data is "
        f"{number(mass / spread)} to {number(mass * spread)} kg."
    ) + " So few pots or days do not support a total." * (spread > WIDEST_USEFUL)
