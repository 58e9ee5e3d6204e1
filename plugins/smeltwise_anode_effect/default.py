"""The default method: boosted trees, held to what the physics allows, on every minute before an effect."""

from functools import partial
from typing import Any

import numpy as np

from smeltwise import Batch, Dataset, Rows, track
from smeltwise_anode_effect import boost
from smeltwise_anode_effect.causes import main_causes
from smeltwise_anode_effect.censoring import Past
from smeltwise_anode_effect.detector import IN_EFFECT, Assessment, Detector, Examples
from smeltwise_anode_effect.features import COLUMN, FEATURES, INPUTS, feature_table
from smeltwise_anode_effect.tally import HORIZON

PERIOD = 15  # s
LEAST_LEAD = 45  # s before an effect; later rows teach nothing of use
UNCLEAR = 900  # s beyond the horizon, in which a row is neither a positive nor a negative
MOST_NEGATIVES, NEGATIVES_PER_POT_DAY = 100_000, 500
RUNAWAY_JUMP = 400  # mV from one reading to the next
STEEP = 20  # mV/min; assumed
BLANKED = 0.1  # of the rows lose each optional signal, so that the trees learn to do without it
ROUNDS = 120
TREES = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.1,
    "reg_lambda": 20,
    "max_delta_step": 2,
    "subsample": 0.8,
    "colsample_bynode": 0.2,
    "max_bin": 256,
    "monotone_constraints": tuple(feature.trend for feature in FEATURES.values()),
}


def suspicion(resistance: np.ndarray) -> np.ndarray:
    """A cheap guess at how much each minute looks like the start of an effect, from one-minute means.

    It may look a little ahead, as it only picks rows to learn from.
    """
    from scipy.ndimage import maximum_filter1d

    padded = np.pad(resistance / np.nanmedian(resistance), (8, 0), constant_values=np.nan)
    rise = np.fmax(padded[8:] - padded[5:-3], (padded[8:] - padded[:-8]) / 1.5)
    return maximum_filter1d(np.nan_to_num(rise), 5).astype(np.float32)


def chances(suspicions: np.ndarray, wanted: int) -> np.ndarray:
    """Each negative's chance of being picked: the most suspicious surely, the dullest seldom."""
    rank = np.empty(len(suspicions))
    rank[np.argsort(-suspicions)] = np.arange(1, len(suspicions) + 1)
    scale = float(wanted)
    for _ in range(20):
        scale *= wanted / np.minimum(scale / rank, 1).sum()
    return np.minimum(scale / rank, 1)


def steepness(table: np.ndarray) -> np.ndarray:
    """Log odds to add for a steep, steady climb.

    Trees are flat beyond the steepest near miss that they learnt from, so they could not rank an effect above a
    steeper one, and no threshold would then part the two.
    """
    short, long = (
        np.log(np.fmax(table[:, COLUMN[f"steady_slope_{span}"]] / STEEP, 1)) for span in ("short", "long")
    )
    return np.asarray(short + long)


def pick_rows(data: Dataset, past: Past) -> tuple[Rows, np.ndarray, np.ndarray]:
    """The rows to learn from, their labels and their weights, chosen before any feature is computed.

    Half an hour ahead most effects show nothing yet, and trees that took those rows at full weight would learn
    each pot's accidents by heart. A negative stands for those that were passed over in its favour.
    The time after a boost is left out, and the time before one leads to an effect only with the chance `past.share`.
    """
    rng = np.random.default_rng(0)
    positives, weights, minutes, suspicions = [], [], [], []
    for asset in track(data.assets, "Picking hard negatives"):
        effects, boosts = past.effects[asset], past.boosts[asset]
        for own, sure in ((effects, 1.0), (past.prevented(asset), past.share)):
            before = own.start[:, None] // PERIOD * PERIOD - np.arange(0, HORIZON, PERIOD)
            time = np.unique(before[before >= data.start.astype(np.int64)])
            ahead = own.until_next(time)
            keep = (ahead >= LEAST_LEAD) & (time + ahead <= data.end.astype(np.int64)) & ~boosts.after(time)
            positives.append(Rows(asset, time[keep]))
            weights.append(sure * (0.015 + np.exp(-ahead[keep] / 200)) / 2)

        ends, resistance = data.series("pseudo_resistance", asset, "1min", "mean")
        time = ends.astype(np.int64)
        clear = np.isfinite(resistance) & (effects.until_next(time) > HORIZON + UNCLEAR)
        clear &= (effects.since_last(time) > 120) & ~boosts.hide(time)
        minutes.append(time[clear] - PERIOD * rng.integers(4, size=clear.sum()))
        suspicions.append(suspicion(resistance)[clear] if clear.any() else np.empty(0, np.float32))

    count = sum(map(len, minutes))
    wanted = min(MOST_NEGATIVES, count, max(5000, NEGATIVES_PER_POT_DAY * count // 1440))
    chance = chances(np.concatenate(suspicions), wanted) if count else np.empty(0)
    picked = np.flatnonzero(rng.random(count) < chance)
    owners = np.searchsorted(np.cumsum([len(own) for own in minutes]), picked, side="right")
    rows = Rows.join([*positives, Rows(np.array(data.assets)[owners], np.concatenate(minutes)[picked])])
    labels = np.arange(len(rows)) < len(rows) - len(picked)
    return rows, labels, np.concatenate([*weights, 2 / chance[picked]])


class Default(Detector):
    inputs = (*INPUTS, boost.INPUT)
    boosts = True
    every = f"{PERIOD}s"
    on_delay = f"{PERIOD}s"
    tuning_pot_days = 400

    def examples(self, data: Dataset, past: Past) -> Examples:
        rows, labels, weights = pick_rows(data, past)
        places, table = data.features(
            partial(feature_table, effect_voltage=self.settings.effect_end_voltage), rows
        )
        if len(places):
            usable = ~np.isnan(table[:, COLUMN["noise"]])
            places, table = places[usable], table[usable]
        return Examples(rows.time[places].astype(np.int64), table, labels[places], weights[places])

    def fit(self, examples: Examples, like: Any = None) -> tuple[Any, dict[str, float | str]]:
        import xgboost

        table, labels, weights = examples.table.copy(), examples.labels, examples.weights
        if labels.all() or not labels.any():
            return None, {}
        rng = np.random.default_rng(0)
        used = []
        for signal in sorted({feature.needs for feature in FEATURES.values()} - {""}):
            columns = [COLUMN[name] for name, feature in FEATURES.items() if feature.needs == signal]
            used += [signal] if np.isfinite(table[:, columns]).any() else []
            table[np.flatnonzero(rng.random(len(table)) < BLANKED)[:, None], columns] = np.nan
        booster = xgboost.train(TREES, xgboost.DMatrix(table, labels, weight=weights), ROUNDS)
        return booster, {
            "rows before effects": int(labels.sum()),
            "other rows": int((~labels).sum()),
            "optional signals learnt from": ", ".join(used) or "none",
        }

    def assess(self, classifier: Any, batch: Batch) -> Assessment:
        import xgboost

        from smeltwise_anode_effect.trees import margins

        table = feature_table(batch, self.settings.effect_end_voltage)
        unsettled = np.isnan(table[:, COLUMN["noise"]])
        margin = margins(classifier, table) + steepness(table)
        margin[unsettled] = np.nan
        in_effect = unsettled & (table[:, COLUMN["calm_minutes"]] < 20)
        muted = np.array(["", IN_EFFECT], object)[in_effect.astype(int)]

        def causes(rows: np.ndarray) -> list[str]:
            contributions = classifier.predict(xgboost.DMatrix(table[rows]), pred_contribs=True)
            return main_causes(batch.select(rows), table[rows], contributions[:, :-1])

        return Assessment(margin, muted, table[:, COLUMN["jump"]] > RUNAWAY_JUMP, causes)
