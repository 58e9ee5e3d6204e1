"""What both methods share. Each brings a classifier, which is fitted on all the data.

Its calibration and threshold come from every row of the latest data, scored by classifiers that did not see that row.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from smeltwise import Batch, Dataset, Method, Rows, SmeltwiseError, Value, progress, seconds, unknown
from smeltwise_anode_effect.boost import decide, gain
from smeltwise_anode_effect.calibration import EDGES, Calibration, calibrate, histogram
from smeltwise_anode_effect.censoring import Past, extra_feeds
from smeltwise_anode_effect.effects import past_effects, warnable
from smeltwise_anode_effect.settings import AnodeEffectSettings
from smeltwise_anode_effect.slope_rule import SlopeRule, SlopeSearch
from smeltwise_anode_effect.tally import HORIZON, SOONEST, Curve, Tally

FOLDS = 3  # no classifier does without more than one such part of the period
FEWEST_EFFECTS = 5
ROWS_AT_ONCE = 400_000
IN_EFFECT = "the pot is in an anode effect, or just out of one"


@dataclass(frozen=True)
class Model:
    classifier: Any
    calibration: Calibration
    curve: Curve  # over the classifier's margin
    pots: dict[str, int]  # by line
    baseline: SlopeRule  # tuned on the same period, to the same allowance
    effects: int  # that the classifier learnt from
    notes: dict[str, float | str]

    def allowance(self, settings: AnodeEffectSettings, line: str) -> float:
        """False alarms per pot-day. A line that training did not see is taken to be as long as the longest."""
        return settings.allowance(line, self.pots.get(line, max(self.pots.values())))

    def threshold(self, settings: AnodeEffectSettings, line: str) -> float:
        """The margin from which a line's pots get a warning."""
        place = self.curve.choose(self.allowance(settings, line), settings.false_alarm_cost)
        return float(self.curve.thresholds[place])


@dataclass(frozen=True)
class Examples:
    """The rows to learn from."""

    time: np.ndarray
    table: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def without(self, start: int, end: int) -> "Examples":
        """Rows just outside the period may lead to the same effect as rows in it, so they go too."""
        kept = (self.time < start - HORIZON) | (self.time > end + HORIZON)
        return Examples(self.time[kept], self.table[kept], self.labels[kept], self.weights[kept])


@dataclass(frozen=True)
class Assessment:
    """A method's view of a batch."""

    margin: np.ndarray  # rises with the risk, roughly as log odds; NaN where it is muted
    muted: np.ndarray  # why there is no risk to give, or ""
    too_late: np.ndarray  # the voltage is already running away, so a new warning would only be noise
    causes: Callable[[np.ndarray], list[str]]  # of the rows at these places


def by_pot(
    data: Dataset, what: str, compute: Callable[[Rows], np.ndarray]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each pot with its scheduled moments and what `compute` gives for them, a few pots in memory at a time."""
    time = data.only(data.assets[:1]).schedule().time.astype(np.int64)
    together = max(1, min(ROWS_AT_ONCE // max(len(time), 1), len(data.assets) // 4))
    with progress(what, len(data.assets)) as advance:
        for first in range(0, len(data.assets) if len(time) else 0, together):
            assets = data.assets[first : first + together]
            values = compute(data.only(assets).schedule())
            for asset, own in zip(assets, np.split(values, len(assets)), strict=True):
                yield asset, time, own
                advance(1)


def _folds(data: Dataset, most_pot_days: float) -> tuple[Dataset, list[tuple[int, int]]]:
    """The data to tune on, which is all of a short period, and the start and end of each of its parts."""
    period = max(1, int((data.end - data.start).astype(np.int64)))
    share = most_pot_days * 86400 / (period * len(data.assets))
    tuning = data.split(1 - share)[1] if share < 1 else data
    ends = tuning.start.astype(np.int64), tuning.end.astype(np.int64) + 1
    return tuning, list(pairwise(np.linspace(*ends, 1 + int(np.ceil(FOLDS * min(share, 1))), dtype=np.int64)))


class Detector(Method):
    every: str
    on_delay: str
    boosts = False  # whether it asks for them
    tuning_pot_days: float  # no more than this goes to choosing the threshold
    settings: AnodeEffectSettings

    def examples(self, data: Dataset, past: Past) -> Examples:
        raise NotImplementedError

    def fit(self, examples: Examples, like: Any = None) -> tuple[Any, dict[str, float | str]]:
        """The classifier, or None if there is too little to learn from, and notes for the training report.

        It takes the settings of the classifier `like`, if there is one, and searches for none.
        """
        raise NotImplementedError

    def assess(self, classifier: Any, batch: Batch) -> Assessment:
        raise NotImplementedError

    def advise(self, model: Model, batch: Batch) -> dict[str, Value]:
        seen = self.assess(model.classifier, batch)
        risk = model.calibration(seen.margin)
        warned = seen.margin >= model.threshold(self.settings, batch.group)
        timely = np.where(seen.too_late, np.nan, risk)
        told = np.full(batch.rows, "", object)
        if len(rows := np.flatnonzero(warned | (self.boosts & (gain(timely, self.settings.boost_cost) > 0)))):
            told[rows] = [
                f"Risk of an anode effect within 30 min is {min(100 * risk[row], 99):.0f} %: {causes}."
                for row, causes in zip(rows, seen.causes(rows), strict=True)
            ]
        unknown, why_none = np.isnan(timely), seen.muted.copy()
        unknown[unknown] = seen.muted[unknown] == ""
        why_none[unknown & np.isnan(risk)] = "too few readings of the voltage"
        said = {
            "ae_risk": Value(risk, reason=why_none),
            "ae_predicted": Value(np.where(unknown, np.nan, warned), reason=np.where(warned, told, "")),
        }
        if self.boosts:
            said |= decide(batch, timely, self.settings.boost_cost, self.settings.effect_end_voltage, told)
        return said

    def _margins(self, classifier: Any, batch: Batch) -> np.ndarray:
        """The margin, and the level that the alarm sees: lowest when muted, and nothing when it is too late."""
        seen = self.assess(classifier, batch)
        level = np.where(seen.muted != "", -np.inf, np.where(seen.too_late, np.nan, seen.margin))
        return np.column_stack([seen.margin, level])

    def train(self, data: Dataset) -> Model:
        settings, pots = self.settings, Counter(map(data.group, data.assets))
        if isinstance(settings.false_alarms_per_day, Mapping):
            for line in settings.false_alarms_per_day.keys() - pots.keys():
                raise SmeltwiseError(
                    f"advisors.anode_effect.false_alarms_per_day: {unknown('group', line, pots)}"
                )
        effects = past_effects(data, settings)
        boosts = extra_feeds(data, effects)
        counted = warnable(data, effects, SOONEST)
        past, learnt = Past.of(effects, boosts, counted), sum(map(len, counted.values()))
        examples = self.examples(data, past) if learnt >= FEWEST_EFFECTS else None
        classifier, notes = self.fit(examples) if examples else (None, {})
        if examples is None or classifier is None:
            raise SmeltwiseError(
                f"too few anode effects to learn from: {learnt} on normal pots in the part that is learnt from, where "
                f"at least {FEWEST_EFFECTS} with good data before them are needed. Train on a longer period or more "
                "pots, or check `effects_from` and `effect_voltage`"
            )
        later, folds = _folds(data, self.tuning_pot_days)
        # Where one part has all the effects, only the whole classifier can score it.
        blind = {fold: self.fit(examples.without(*fold), classifier)[0] or classifier for fold in folds}

        def margins(rows: Rows) -> np.ndarray:
            values, time = np.full((len(rows), 2), np.nan), rows.time.astype(np.int64)
            for (start, end), own in blind.items():
                within = np.flatnonzero((time >= start) & (time < end))
                for places, found in later.map(partial(self._margins, own), rows[within]):
                    values[within[places]] = found
            return values

        period = seconds(self.every)
        tally = Tally(EDGES, period, seconds(self.on_delay), settings.false_alarm_cost)
        counts, rules = np.zeros((2, len(EDGES) - 1)), SlopeSearch(settings.false_alarm_cost)
        for asset, time, values in by_pot(later, "Choosing the threshold", margins):
            (margin, level), own = values.T, effects[asset]
            tuned_on = counted[asset][counted[asset] > later.start.astype(np.int64) + SOONEST]
            soon = np.maximum(
                own.until_next(time) <= HORIZON,
                past.share * (past.prevented(asset).until_next(time) <= HORIZON),
            )
            counts += histogram(np.where(boosts[asset].hide(time), np.nan, margin), soon)
            tally.add(time, level, own.start, tuned_on, boosts[asset])
            rules.add(later, asset, time, ~np.isnan(level) | ~np.isnan(margin), own, tuned_on, boosts[asset])
        if not counts.any():
            raise SmeltwiseError(
                "the later part of the period has no usable row to choose a threshold on; use --to"
            )
        notes |= {
            "effects learnt from": learnt,
            "effects tuned on": tally.effects,
            "pot-days tuned on": tally.pot_days,
        }
        if given := sum(len(own.time) for own in boosts.values()):
            notes |= {"feed boosts": given, "share taken to have prevented an effect": past.share}
        allowance = (
            sum(settings.allowance(line, count) * count for line, count in pots.items()) / pots.total()
        )
        calibration = calibrate(counts, rows_per_case=600 / period)
        curve = tally.curve().for_log_odds()
        return Model(classifier, calibration, curve, dict(pots), rules.best(allowance), learnt, notes)
