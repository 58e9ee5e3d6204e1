"""Every anode effect, warning and feed boost of a period, each with the cause that the signals point to."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from smeltwise import Advisor, Alarm, Batch, Dataset, Rows, Site, seconds
from smeltwise_anode_effect.censoring import past_boosts
from smeltwise_anode_effect.effects import STEP, past_effects, warnable
from smeltwise_anode_effect.features import COLUMN, feature_table
from smeltwise_anode_effect.standing import raises
from smeltwise_anode_effect.tally import HORIZON, SOONEST

CAUSES = (
    "crust breaker",
    "feed does not reach the bath",
    "after an anode change",
    "short of alumina",
    "no sign",
    "no data",
)
MOST_RUNS = 1_000_000  # read at once, which bounds the memory
CLIMBING, SHEDDING = 4.0, 0.08  # mV/min, and of an anode's share of the current; assumed


def _cause(batch: Batch, effect_voltage: float) -> np.ndarray:
    """The place of the first of `CAUSES` that fits."""
    table = feature_table(batch, effect_voltage)
    seen = {name: table[:, column] for name, column in COLUMN.items()}
    lean = (np.fmax(seen["slope_4min"], seen["slope_7min"]) > CLIMBING) | (seen["anode_loss"] > SHEDDING)
    fitting = [
        lean & (seen["breaker_errors"] > 0),
        lean & (seen["overfed_minutes"] >= 5),
        lean & (seen["new_anode"] > 0),
        lean,
        np.isfinite(seen["noise"]),
    ]
    return np.select(fitting, range(len(fitting)), len(fitting))


def _warnings(
    site: Site, advisor: Advisor, assets: Sequence[str], start: int, end: int
) -> dict[str, np.ndarray]:
    """When each pot's `ae_predicted` was raised, in any mode, by the live record and the alarm's delays."""
    setup = site.config.advisors.get(advisor.name)
    outputs, period = (setup.outputs, setup.period) if setup else (advisor.outputs, seconds(advisor.every))
    [alarm] = [output for output in outputs if isinstance(output, Alarm) and output.name == "ae_predicted"]
    delays = seconds(alarm.on_delay) // period, seconds(alarm.off_delay) // period
    found, together = (
        dict.fromkeys(assets, np.empty(0, np.int64)),
        max(1, MOST_RUNS * period // (end - start)),
    )
    for some in (assets[first : first + together] for first in range(0, len(assets), together)):
        for asset, said in site.estimates.read(some, alarm.name, start, end).groupby("asset", observed=True):
            run = said["time"].to_numpy("datetime64[s]").astype(np.int64) // period
            level = np.full(run[-1] - run[0] + 1, np.nan)
            level[run - run[0]] = said["value"]
            rows, first, beyond = raises(level, np.array([0.5]), *delays)
            found[str(asset)] = (run[0] + rows[beyond > first]) * period
    return found


def events(site: Site, advisor: Advisor, data: Dataset) -> pd.DataFrame:
    """`asset`, `time` (s), `event` (effect, warning or boost), `cause`, and for an effect `minutes` and `lead`."""
    start, end = int(data.start.astype(np.int64)), int(data.end.astype(np.int64))
    effects, boosts = past_effects(data, advisor.settings), past_boosts(data)
    starts, raised = warnable(data, effects, 0), _warnings(site, advisor, data.assets, start - HORIZON, end)
    found: list[tuple[object, ...]] = []
    for asset in data.assets:
        own, warnings = effects[asset], raised[asset]
        # A warning belongs to the first effect after it.
        earliest = np.maximum(own.start - HORIZON, np.append(0, own.start)[:-1] + 1)
        lead = own.start - np.append(warnings, np.inf)[np.searchsorted(warnings, earliest)]
        facts = own.start, (own.end - own.start + STEP) / 60, np.where(lead >= SOONEST, lead / 60, np.nan)
        found += [(asset, "effect", *each) for each in np.transpose(facts)[np.isin(own.start, starts[asset])]]
        found += [(asset, "warning", time, np.nan, np.nan) for time in warnings[warnings >= start]]
        found += [(asset, "boost", time, np.nan, np.nan) for time in boosts[asset].time]
    types = {"asset": str, "event": str, "time": np.int64, "minutes": float, "lead": float}
    table = pd.DataFrame(found, columns=list(types)).astype(types)
    rows = Rows(
        table["asset"].to_numpy(str), table["time"].to_numpy() - SOONEST * (table["event"] == "effect")
    )
    places, causes = data.features(partial(_cause, effect_voltage=advisor.settings.effect_end_voltage), rows)
    code = np.full(len(table), len(CAUSES) - 1)
    code[places] = causes.ravel()
    return table.assign(cause=pd.Categorical.from_codes(code, pd.Index(CAUSES)))
