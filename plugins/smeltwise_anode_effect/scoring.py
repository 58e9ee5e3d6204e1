"""Judges an advisor's warnings by event, beside the slope rule."""

from dataclasses import dataclass

import numpy as np

from smeltwise import Dataset, Outputs, Rows, Score, seconds
from smeltwise_anode_effect.censoring import extra_feeds
from smeltwise_anode_effect.detector import Detector, Model, by_pot
from smeltwise_anode_effect.effects import past_effects, warnable
from smeltwise_anode_effect.paper import paper_labels
from smeltwise_anode_effect.slope_rule import SlopeRule, SlopeSearch
from smeltwise_anode_effect.support import shortcomings
from smeltwise_anode_effect.tally import HORIZON, SOONEST, Tally

RISKS = 1 / (1 + np.exp(-np.arange(-7, 9, 0.02)))
RISK_BANDS = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1.0001])


@dataclass(frozen=True)
class Evaluation:
    alarm: Tally  # of `ae_predicted` itself
    by_risk: Tally  # of other thresholds on `ae_risk`
    rules: SlopeSearch
    bands: np.ndarray  # for each band of risk: rows, their summed risk, and those before an effect
    confusion: np.ndarray  # of the paper's rows: label x warned

    @property
    def row_f1(self) -> float:
        (_, false), (missed, true) = self.confusion
        return float(2 * true / max(2 * true + false + missed, 1))


def evaluate(method: Detector, data: Dataset, outputs: Outputs, rule: SlopeRule | None) -> Evaluation:
    """With no `rule`, every shape of the slope rule is tallied."""

    def said(rows: Rows) -> np.ndarray:
        values = outputs.at(rows)
        return np.column_stack([values["ae_risk"].value, values["ae_predicted"].value])

    effects = past_effects(data, method.settings)
    boosts, cost = extra_feeds(data, effects), method.settings.false_alarm_cost
    period, on_delay = seconds(method.every), seconds(method.on_delay)
    tallies = Tally(np.array([0.5]), period, on_delay, cost), Tally(RISKS, period, on_delay, cost)
    bands, confusion = np.zeros((3, len(RISK_BANDS) - 1)), np.zeros((2, 2))
    found = Evaluation(*tallies, SlopeSearch(cost, rule), bands, confusion)
    warnables = warnable(data, effects, SOONEST)
    for asset, time, values in by_pot(data, "Scoring", said):
        (risk, warning), own = values.T, effects[asset]
        counted = warnables[asset]
        given = ~np.isnan(risk)
        found.alarm.add(time, warning, own.start, counted, boosts[asset])
        found.by_risk.add(
            time, np.where(np.isnan(warning), np.nan, np.nan_to_num(risk)), own.start, counted, boosts[asset]
        )
        found.rules.add(data, asset, time, given | ~np.isnan(warning), own, counted, boosts[asset])

        censored = boosts[asset].near(time)
        given &= ~censored
        band, soon = np.digitize(risk[given], RISK_BANDS) - 1, own.until_next(time[given]) <= HORIZON
        bands += [np.bincount(band, weights, bands.shape[1]) for weights in (None, risk[given], soon)]
        minutes = (time % 60 == 0) & (given | ~np.isnan(warning)) & ~censored
        label = paper_labels(time[minutes], own)
        np.add.at(confusion, (label[label >= 0], (warning[minutes] > 0)[label >= 0].astype(int)), 1)
    return found


def score(method: Detector, model: Model | None, data: Dataset, outputs: Outputs) -> Score | None:
    from smeltwise_anode_effect.plots import event_report

    found = evaluate(method, data, outputs, model.baseline if model else None)
    alarm = found.alarm
    if not alarm.effects or not alarm.pot_days:
        return None
    rule = model.baseline if model else found.rules.best(method.settings.allowance("", len(data.assets)))
    baseline = found.rules.tallies[rule.shape]
    place = int(np.searchsorted(baseline.thresholds, rule.limit))
    details = {
        "share of effects warned of": alarm.recall[0],
        "median lead, min": alarm.median_lead[0],
        "false alarms per pot-day": alarm.false_rate[0],
        "late alarms (under 1 min ahead) per pot-day": alarm.late[0] / alarm.pot_days,
        "F1 by events": alarm.f1[0],
        "row-wise F1, as in the paper": found.row_f1,
        "baseline's share warned of": baseline.recall[place],
        "baseline's median lead, min": baseline.median_lead[place],
        "baseline's false alarms per pot-day": baseline.false_rate[place],
        "pot-days": alarm.pot_days,
    }
    if alarm.censored[0]:
        details["warnings near a feed boost or a hand feed, neither true nor false"] = alarm.censored[0]
    figures: dict[str, float | str] = {
        name: float(value) for name, value in details.items() if np.isfinite(value)
    }
    if lacking := shortcomings(data, found.by_risk, alarm, model.effects if model else None):
        figures["what the data cannot support"] = " ".join(lacking)
    # A rule whose false alarms outweigh its warnings is no bar to clear.
    rivals = (float(baseline.worth[place]), str(rule)), (0.0, "giving no warnings")
    return Score(
        "worth of the warnings per anode effect (1 is all warned of 10 min ahead, and no false alarm)",
        float(alarm.worth[0]),
        *max(rivals),
        alarm.effects,
        higher_is_better=True,
        details=figures,
        report=event_report(found, baseline, place, model, method.settings),
    )
