"""Judges `cf4` against the analyser, at the prevalence that the plant has, beside a fixed emission factor."""

from dataclasses import dataclass

import numpy as np

from smeltwise import Dataset, Outputs, Score, statistics
from smeltwise_cf4.campaign import Campaign, read_campaign
from smeltwise_cf4.default import DefaultModel
from smeltwise_cf4.levels import CLASS_NAMES, class_of
from smeltwise_cf4.paper import PaperModel
from smeltwise_cf4.pots import to_measure, total_in_words, trusted

NEXT_POTS = 8


@dataclass(frozen=True)
class Comparison:
    """Readings and the estimates of the same minutes. Mass is in ppb times minutes."""

    campaign: Campaign
    said: np.ndarray

    @property
    def confusion(self) -> np.ndarray:
        """Minutes, by measured and estimated class."""
        count = len(CLASS_NAMES)
        pairs = class_of(self.campaign.ppb) * count + class_of(self.said)
        return np.bincount(pairs, minlength=count * count).reshape(count, count)

    def masses(self, number: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Measured and estimated, for each `number` from 0."""
        inside = number >= 0
        measured, said = self.campaign.ppb[inside], self.said[inside]
        return np.bincount(number[inside], measured), np.bincount(number[inside], said)

    def error(self, number: np.ndarray) -> float:
        """The absolute errors of those masses, summed, in % of their sum."""
        measured, said = self.masses(number)
        return float(100 * np.abs(said - measured).sum() / measured.sum())

    @property
    def hours(self) -> np.ndarray:
        """Each row's pot-hour."""
        rows = self.campaign.rows
        hour = (rows.time - np.timedelta64(1, "s")).astype("datetime64[h]")
        return np.append(0, np.cumsum((hour[1:] != hour[:-1]) | (rows.assets[1:] != rows.assets[:-1])))

    def figures(self) -> dict[str, float]:
        """In percent. It needs at least one episode."""
        table, episodes = self.confusion, self.campaign.episodes
        measured, said = self.masses(episodes)
        found = table[1:, 1:].sum() / table[1:].sum()
        quiet = table[0, 0] / table[0].sum() if table[0].any() else np.nan
        shares = {
            "minutes with CF4": table[1:].sum() / table.sum(),
            "presence, balanced": (found + quiet) / 2,
            "minutes with CF4 that were found": found,
            "minutes without that were called so": quiet,
            "right class, of minutes with CF4": np.trace(table[1:, 1:]) / table[1:].sum(),
            "right class, of all minutes": np.trace(table) / table.sum(),
            "error in episode mass": self.error(episodes) / 100,
            "episodes within 25 % in mass": np.mean(np.abs(said - measured) <= 0.25 * measured),
            "error in total mass": self.said.sum() / self.campaign.ppb.sum() - 1,
        }
        return {name: float(100 * share) for name, share in shares.items() if np.isfinite(share)}


def compare(data: Dataset, outputs: Outputs) -> Comparison:
    campaign = read_campaign(data)
    assets = campaign.rows.assets
    pots = np.split(np.arange(len(assets)), np.flatnonzero(assets[1:] != assets[:-1]) + 1)
    said = np.concatenate([outputs.at(campaign.rows[own])["cf4"].value for own in pots])
    return Comparison(campaign[~np.isnan(said)], said[~np.isnan(said)])


def _next_pots(
    model: DefaultModel | PaperModel | None, data: Dataset, outputs: Outputs, found: Comparison
) -> str:
    """By the estimates of the last day, which is as much of the whole line as is cheap to read."""
    rows = data.between(start=data.end - np.timedelta64(1, "D")).schedule("15min")
    said = outputs.at(rows)["cf4"].value.reshape(len(data.assets), -1)
    estimated = {
        pot: float(ppb) for pot, ppb in zip(data.assets, statistics.mean(said), strict=True) if ppb >= 0
    }
    measured = set(found.campaign.rows.assets)
    if isinstance(model, DefaultModel) and model.factors is not None:
        measured |= set(model.factors.pots)
    return (
        ", ".join(to_measure(estimated, measured, NEXT_POTS))
        or "unknown, as no pot has an estimate on the last day"
    )


def score(model: DefaultModel | PaperModel | None, data: Dataset, outputs: Outputs) -> Score | None:
    from smeltwise_cf4.plots import comparison_report

    found = compare(data, outputs)
    if not (episodes := int(found.campaign.episodes.max(initial=-1)) + 1):
        return None
    fixed = Comparison(found.campaign, np.full(len(found.said), found.campaign.ppb.mean()))
    details: dict[str, float | str] = {f"{name}, %": value for name, value in found.figures().items()}
    details["pot-days"] = len(found.said) / 1440
    if model:
        details |= trusted(model.notes)
        details["90 % interval of the line's total for a month"] = total_in_words(
            model.notes, len(data.assets)
        )
    details["pots to measure next"] = _next_pots(model, data, outputs, found)
    return Score(
        "error in each pot's hourly mass of CF4, % of the total",
        found.error(found.hours),
        fixed.error(fixed.hours),
        "a fixed emission factor with the right total",
        episodes,
        details=details,
        report=comparison_report(found, model, data.zone),
    )
