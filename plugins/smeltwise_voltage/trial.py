"""One line's history as the energy report needs it: pots x days of each figure, and who was advised when."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from smeltwise import OperatingState
from smeltwise import statistics as stats
from smeltwise_voltage.efficiency import KG_PER_KAH, daily_efficiency, kept_in_pot
from smeltwise_voltage.lever import RESISTANCE, VOLTAGE, at_current
from smeltwise_voltage.savings import FEWEST_OTHERS, daily_energy
from smeltwise_voltage.trial_days import Span, read_trial_days

if TYPE_CHECKING:
    from smeltwise import Site

SETTLING_DAYS = 30  # after a start; assumed
ENERGY = "DC energy, kWh/t"


@dataclass(frozen=True)
class Trial:
    group: str
    pots: np.ndarray
    days: pd.DatetimeIndex  # in an old trial, not all of its days
    spans: list[Span]
    counted_from: int  # the first day of the report's period
    first_day: pd.DatetimeIndex  # of each pot's first step
    first_step: np.ndarray  # its place in `days`; NaN if the pot was never advised
    steps: np.ndarray
    moved: np.ndarray  # the sum of each pot's steps, V
    tonnes: np.ndarray  # each pot's usual day
    figures: dict[str, np.ndarray]

    @property
    def others(self) -> np.ndarray:
        return np.isnan(self.first_step)


def read_trials(site: "Site", start: int, end: int) -> list[Trial]:
    """One for each group of pots in which a step was applied before `end`."""
    trials = []
    for group in site.groups(start, end):
        steps = pd.concat(
            site.history.read(group.assets, f"{name}_applied", end=end).assign(in_ohms=name == RESISTANCE)
            for name in (VOLTAGE, RESISTANCE)
        ).dropna()
        steps = steps[steps.value != 0].copy()
        if steps.empty:
            continue
        steps["time"] = steps.time.to_numpy("datetime64[s]").astype(np.int64)
        pots, first = np.array(group.assets, str), steps.groupby("asset", observed=True).time.min()
        comparable = len(pots) - len(first) >= FEWEST_OTHERS
        read = read_trial_days(site, group.assets, start, end, first if comparable else first[:0])
        days, signals = read.days, read.signals
        if days.empty:
            continue
        currents = stats.median(_currents(signals, group.properties))
        steps["value"] *= np.where(steps.in_ohms, pd.Series(currents, pots)[steps.asset] / 1000, 1)
        by_pot = steps.groupby("asset", observed=True).value.agg(["size", "sum"]).reindex(pots).fillna(0)
        first_day = _local(first.reindex(pots), site).normalize()
        counted_from = int(days.searchsorted(_local([start], site)[0]))
        tonnes, figures = daily_figures(signals, group.properties, steps.in_ohms.any(), counted_from)
        trials.append(
            Trial(
                group=group.name,
                pots=pots,
                days=days,
                spans=read.spans,
                counted_from=counted_from,
                first_day=first_day,
                first_step=np.where(first_day.isna(), np.nan, days.searchsorted(first_day)),
                steps=by_pot["size"].to_numpy(dtype=int),
                moved=by_pot["sum"].to_numpy(),
                tonnes=tonnes,
                figures=figures,
            )
        )
    return trials


def _local(times: Any, site: "Site") -> pd.DatetimeIndex:
    return pd.DatetimeIndex(pd.to_datetime(times, unit="s", utc=True)).tz_convert(site.zone).tz_localize(None)


def _currents(signals: Mapping[str, np.ndarray], properties: Mapping[str, Any]) -> np.ndarray:
    return np.nan_to_num(
        stats.filled(signals["mean_current"]), nan=properties.get("nominal_current") or np.nan
    )


def daily_figures(
    signals: Mapping[str, np.ndarray],
    properties: Mapping[str, Any],
    on_resistance: bool = False,
    counted_from: int = 0,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each pot's usual tonnes a day, and the figures that a trial is judged by."""
    counts = _one_life(signals, counted_from) & ~(signals["operating_state"] == OperatingState.SPECIAL)
    volts = np.where(counts, signals["mean_voltage"], np.nan)
    current = _currents(signals, properties)
    if on_resistance:  # a change of the current would move pots of unlike resistance by unlike volts
        restated = at_current(volts, current, stats.median(current)[:, None], properties["back_emf"])
        volts = np.where(np.isnan(current), volts, restated)
    efficiency = daily_efficiency(signals["metal_tapped"], current, np.isfinite(volts))
    efficiency += kept_in_pot(np.where(counts, signals["metal_level"], np.nan))
    tonnes = efficiency * KG_PER_KAH * 24 * current / 1000
    return stats.mean(tonnes), {
        ENERGY: daily_energy(24 * current * volts, tonnes),
        "Voltage, mV": 1000 * volts,
        "Current efficiency, %": 100 * efficiency,
        "Noise, mV": np.where(counts, signals["noise"], np.nan),
        "Anode effects a pot-day": np.where(counts, signals["ae_count"], np.nan),
    }


def _one_life(signals: Mapping[str, np.ndarray], counted_from: int) -> np.ndarray:
    """Each pot's longest run of settled days that reaches the period.

    A relining changes a pot far more than any advice.
    """
    age = stats.carried_forward(signals["pot_age"])
    idle = np.isin(signals["operating_state"], (OperatingState.STARTING, OperatingState.STOPPED))
    idle |= (signals["mean_voltage"] < 1) | (np.diff(age, axis=1, prepend=np.nan) < -SETTLING_DAYS)
    # Some reports show a filler with no noise at all while a pot is out, and an age that never moves.
    idle |= (signals["noise"] == 0) & (stats.mean(signals["noise"]) > 0)[:, None]
    idle |= (age < SETTLING_DAYS) & (np.diff(age, axis=1, append=np.nan) > 0)
    run = np.where(idle, 0, np.cumsum(idle, axis=1) + 1)
    longest = [
        np.bincount(
            numbers, (numbers > 0) & np.isin(numbers, numbers[counted_from:]) & np.isfinite(volts)
        ).argmax()
        for numbers, volts in zip(run, signals["mean_voltage"], strict=True)
    ]
    return (run == np.array(longest)[:, None]) & ~idle
