"""The default method's windows, and the features made of them. Only voltage and line current are needed."""

from typing import NamedTuple

import numpy as np

from smeltwise import Batch, Input, statistics

INPUTS = (
    Input("cell_voltage", "15s", "40min", agg="mean", min_good=0.2),
    Input("line_current", "15s", "40min", agg="mean", min_good=0.2),
    Input("beam_position", "15s", "40min", agg="mean", optional=True),
    Input("cell_voltage", "10min", "3h", name="voltage_peaks", agg="max", optional=True, peers="commands"),
    Input("feed_rate", "1min", "30min", agg="mean", optional=True),
    Input("feed_rate", "5min", "3h", name="feed_hours", agg="mean", optional=True),
    Input("breaker_errors", "5min", "30min", optional=True),
    Input("anode_change", "15s", "5min", agg="max", optional=True),
    Input("anode_change", "10min", "3h", name="anode_change_hours", agg="max", optional=True),
    Input("tapping", "1min", "10min", agg="max", optional=True),
    Input("anode_current", "1min", "3min", agg="mean", optional=True),
    Input("anode_current", "10min", "20min", name="anode_current_before", agg="mean", optional=True),
)
ROWS_AT_ONCE = 1200  # few enough to stay in the processor's cache
OVERFED, UNDERFED = 110, 90  # % of nominal


class Feature(NamedTuple):
    trend: int  # 1 if more of it can only raise the risk, -1 if only lower it, else 0
    cause: str  # what it is told as, in a warning
    needs: str = ""  # the optional signal that it is made of


# The first are `trend.NAMES`, in that order.
FEATURES = {
    **{f"slope_{span}min": Feature(1, "slope") for span in (1, 2, 4, 7, 12, 20, 35)},
    **{f"raw_slope_{span}min": Feature(1, "slope") for span in (1, 3, 10)},
    "rise": Feature(1, "rise"),
    "raw_rise": Feature(1, "rise"),
    "steps_down": Feature(1, "beam"),
    "steps_up": Feature(-1, ""),
    "noise": Feature(-1, ""),
    "jump": Feature(-1, ""),
    "steady_slope_short": Feature(1, "slope"),
    "steady_slope_long": Feature(1, "slope"),
    "calm_minutes": Feature(0, ""),
    "bend_short": Feature(1, "bend"),
    "bend_long": Feature(1, "bend"),
    "earlier_effects": Feature(1, "repeat"),
    **{f"feed_{span}min": Feature(0, "feed", "feed_rate") for span in (2, 10, 30, 80, 120, 180)},
    "underfed_minutes": Feature(0, "feed", "feed_rate"),
    "overfed_minutes": Feature(1, "overfeed", "feed_rate"),
    "rise_while_overfed": Feature(1, "overfeed", "feed_rate"),
    "breaker_errors": Feature(1, "breaker", "breaker_errors"),
    "changing_anode": Feature(-1, "", "anode_change"),
    "new_anode": Feature(1, "new_anode", "anode_change"),
    "tapping": Feature(-1, "", "tapping"),
    "anode_loss": Feature(1, "anode", "anode_current"),
    "anode_quick_loss": Feature(1, "anode", "anode_current"),
    "anode_shift": Feature(1, "anode", "anode_current"),
    "anode_overload": Feature(1, "overload", "anode_current"),
}
COLUMN = {name: number for number, name in enumerate(FEATURES)}


def _columns(rows: np.ndarray) -> np.ndarray:
    """numpy reduces many short columns several times faster than as many short rows.

    In double precision their sums do not depend on the order of adding, which changes with the number of rows.
    """
    return rows.T.astype(float, order="C")


def _most(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, initial=np.nan)


def _recent_feed(batch: Batch) -> dict[str, np.ndarray]:
    minutes = _columns(batch["feed_rate"])
    found = {f"feed_{span}min": statistics.mean(minutes[-span:], axis=0) for span in (2, 10, 30)}
    ago = np.arange(len(minutes))[::-1, None]
    overfed = np.where(minutes > OVERFED, len(minutes), ago).min(axis=0)
    return found | {"overfed_minutes": np.where(np.isnan(minutes[-1]), np.nan, overfed)}


def _earlier_feed(batch: Batch) -> dict[str, np.ndarray]:
    hours = batch["feed_hours"]
    found = {f"feed_{span}min": statistics.mean(hours[:, -span // 5 :]) for span in (80, 120, 180)}
    underfed = 5 * (hours[:, -16:] < UNDERFED).sum(axis=1)
    return found | {"underfed_minutes": np.where(np.isnan(found["feed_80min"]), np.nan, underfed)}


def anode_loads(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each anode's current over the pot's mean, as anodes x rows: now, two minutes ago, and 10 to 30 minutes ago."""
    recent, before = batch["anode_current"], batch["anode_current_before"]
    loads = map(_columns, (recent[..., -1], recent[..., 0], before[..., 0]))
    now, just_now, earlier = (load / np.maximum(statistics.mean(load, axis=0), 1e-3) for load in loads)
    return now, just_now, earlier


def _anodes(batch: Batch) -> dict[str, np.ndarray]:
    """An anode whose bath runs lean sheds current to the others, and an overloaded one fails first."""
    now, just_now, earlier = anode_loads(batch)
    return {
        "anode_loss": _most(earlier - now),
        "anode_quick_loss": _most(just_now - now),
        "anode_shift": statistics.mean(np.abs(now - earlier), axis=0),
        "anode_overload": _most(now),
    }


def _breakers(batch: Batch) -> dict[str, np.ndarray]:
    """A counter that is reset falls, and that is no error."""
    errors = np.diff(batch["breaker_errors"]).clip(0).reshape(batch.rows, -1)
    return {"breaker_errors": statistics.mean(errors) * errors.shape[1]}


def _newness(batch: Batch) -> np.ndarray:
    changed = batch["anode_change_hours"] > 0.5
    return np.asarray((changed * np.arange(1, changed.shape[1] + 1)).max(axis=1) / changed.shape[1])


def _highest(batch: Batch, name: str) -> np.ndarray:
    return batch.once(lambda own: _most(np.ascontiguousarray(own[name].T)), name)


def feature_table(batch: Batch, effect_voltage: float) -> np.ndarray:
    """Rows x `FEATURES`, NaN where a signal is missing. A pot above `effect_voltage` is in anode effect."""
    from smeltwise_anode_effect.trend import NAMES, resistance_trend

    table = np.full((batch.rows, len(FEATURES)), np.nan, np.float32, order="F")
    for first in range(0, batch.rows, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        voltage, current, beam = (
            batch.part(name, rows) for name in ("cell_voltage", "line_current", "beam_position")
        )
        table[rows, : len(NAMES)] = resistance_trend(
            voltage, current, beam, batch.properties["back_emf"], effect_voltage
        )
    slope = {span: table[:, COLUMN[f"slope_{span}min"]] for span in (2, 4, 7, 12)}
    changing = _highest(batch, "anode_change")
    found = {
        "bend_short": slope[2] - slope[7],
        "bend_long": slope[4] - slope[12],
        "earlier_effects": batch.once(
            lambda own: (own["voltage_peaks"] > effect_voltage).sum(axis=1), "voltage_peaks"
        ),
        "changing_anode": changing,
        "new_anode": np.where(np.isnan(changing), np.nan, batch.once(_newness, "anode_change_hours")),
        "tapping": _highest(batch, "tapping"),
    }
    for features, names in (
        (_recent_feed, ["feed_rate"]),
        (_earlier_feed, ["feed_hours"]),
        (_breakers, ["breaker_errors"]),
        (_anodes, ["anode_current", "anode_current_before"]),
    ):
        if batch.has(names[0]):
            found |= batch.once(features, *names)
    # Resistance that climbs under overfeed means that the feed is not arriving.
    found["rise_while_overfed"] = np.minimum(found.get("overfed_minutes", np.nan), 20) * slope[4]
    for name, values in found.items():
        table[:, COLUMN[name]] = values
    return table
