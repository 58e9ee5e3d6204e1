"""`smeltwise report energy`: did the applied advice save anything?"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from smeltwise import DataQuality, Report, plots
from smeltwise import statistics as stats
from smeltwise_voltage.savings import FEWEST_DAYS, FEWEST_OTHERS, Effect, against_others, effect
from smeltwise_voltage.trial import ENERGY, Trial, read_trials
from smeltwise_voltage.trial_days import joined

if TYPE_CHECKING:
    from smeltwise import Site

Effects = dict[str, Effect | None]
NUMBERS = ["before", "after", "effect", "low", "high", "advised pots", "other pots"]
RESTS_ON = ("mean_voltage", "mean_current", "metal_tapped", "metal_level", "noise", "ae_count")
METHOD = (
    "An effect is how the advised pots changed from before their first step to after it, less how the pots that were"
    " never advised changed over the same days. Low and high bound its 90 % interval. Before and after are the advised"
    " pots' own means. Current efficiency is the metal tapped, plus the rise in the metal level where that is"
    " recorded, over what Faraday's law allows. Anything else that was done to only one of the"
    " two sets of pots counts as the advice's doing."
)


def build(site: "Site", start: int, end: int) -> Report:
    report = Report("Energy: what the voltage advice changed")
    found = [(trial, _effects(trial)) for trial in read_trials(site, start, end)]
    summary = " ".join(f"{trial.group}: {_summary(trial, effects)}" for trial, effects in found)
    report.text(
        summary
        or "No voltage advice was applied up to the end of this period, so there is no saving to report."
    )
    rows = [_row(trial, *each) for trial, effects in found for each in effects.items()]
    report.table("Effect of the advice", pd.DataFrame(rows, columns=["group", "figure", *NUMBERS, "verdict"]))
    if found:
        report.text(METHOD)
        for trial, effects in found:
            if effects["Voltage, mV"]:
                caption = (
                    "advised pots less the others, from where they stood before. Dotted: the first step."
                )
                report.figure(f"{trial.group}: {caption}", _plot(trial, effects))
        report.table(
            "Effect on each advised pot", pd.concat([_pots(trial, effects) for trial, effects in found])
        )
    # The days before the first steps count too, however late the period starts.
    spans = joined(span for trial, _ in found for span in trial.spans) or [(start, end)]
    DataQuality.join([site.quality(RESTS_ON, *span) for span in spans]).add_to(report)
    return report


def _effects(trial: Trial) -> Effects:
    return {
        name: effect(figures, trial.first_step, trial.counted_from) for name, figures in trial.figures.items()
    }


def _summary(trial: Trial, effects: Effects) -> str:
    energy = effects[ENERGY]
    if energy is None:
        return f"Cannot tell whether energy was saved: {_lack(trial, ENERGY)}."
    interval = f"90 % interval {-energy.high:.0f} to {-energy.low:.0f}"
    pots = f"{energy.advised} advised pots against {energy.others} others"
    if energy.high < 0:
        megawatt_hours = -energy.value * np.nansum(energy.days_after * trial.tonnes) / 1000
        words = f"The advice saved {-energy.value:.0f} kWh/t ({interval}; {pots}), about {megawatt_hours:,.0f} MWh."
    elif energy.low > 0:
        interval = f"90 % interval {energy.low:.0f} to {energy.high:.0f}"
        words = f"The advice cost {energy.value:.0f} kWh/t ({interval}; {pots})."
    else:
        words = (
            f"No saving is shown: the estimate of {-energy.value:.0f} kWh/t ({interval}; {pots}) could be chance."
            " The data is too short to tell, or there is none."
        )
    if (anode_effects := effects["Anode effects a pot-day"]) and anode_effects.low > 0:
        words += f" Anode effects rose, by {anode_effects.value:.2f} a pot-day."
    return words


def _lack(trial: Trial, name: str) -> str:
    if np.isnan(trial.figures[name]).all():
        needs_metal = name.startswith(("DC", "Current"))
        return (
            "it needs mean_voltage, metal_tapped and a current (or nominal_current)"
            if needs_metal
            else "not recorded"
        )
    if trial.others.sum() < FEWEST_OTHERS:
        return f"at least {FEWEST_OTHERS} pots must be left without advice, to compare with"
    return (
        f"the data is too short: it needs {FEWEST_DAYS} days before a pot's first step and {FEWEST_DAYS} after,"
        " with no relining between them"
    )


def _row(trial: Trial, name: str, found: Effect | None) -> list[object]:
    if found is None:
        return [trial.group, name, *[np.nan] * len(NUMBERS), f"cannot tell: {_lack(trial, name)}"]
    verdict = "lower" if found.high < 0 else "higher" if found.low > 0 else "no clear change"
    numbers = np.round([found.before, found.after, found.value, found.low, found.high], 3)
    return [trial.group, name, *numbers, found.advised, found.others, verdict]


def _pots(trial: Trial, effects: Effects) -> pd.DataFrame:
    first = trial.first_day.strftime("%Y-%m-%d")
    columns = {"group": trial.group, "pot": trial.pots, "first step": first, "steps": trial.steps}
    columns |= {"net step, mV": np.round(1000 * trial.moved)}
    columns |= {name: found.by_pot.round(2) + 0.0 for name, found in effects.items() if found}
    return pd.DataFrame(columns)[~trial.others]


def _plot(trial: Trial, effects: Effects) -> Figure:
    shown = {name: found for name, found in effects.items() if found}
    figure, panels = plots.panels(len(shown), height=0.4 + 1.6 * len(shown), sharex=True)
    day = np.arange(len(trial.days))
    for axes, (name, found) in zip(panels, shown.items(), strict=True):
        counted = found.days_after > 0
        gaps, first = against_others(trial.figures[name], trial.others)[counted], trial.first_step[counted]
        gap = pd.Series(stats.mean((gaps - stats.mean(gaps, day < first[:, None])[:, None]).T))
        by_day = pd.DataFrame({"day": trial.days, "gap": gap}).dropna()
        weeks = by_day.groupby((by_day.day - trial.days[int(first.min())]).dt.days // 7)
        weekly = weeks.mean()
        weekly = weekly[weeks.size() >= 4].reindex(range(weekly.index[0], weekly.index[-1] + 1))
        after = trial.days[[max(int(first.min()), trial.counted_from), -1]]
        plots.interval(axes, after, found.low, found.high, "Effect, 90 % interval")
        axes.plot(weekly.day, weekly.gap, "o-", color=plots.BLUE, markersize=4, label="Week")
        axes.axhline(0, color=plots.GREY, linewidth=0.8)
        axes.axvline(trial.days[int(first.min())], color=plots.GREY, linestyle=":")
        axes.set_title(name, loc="left", fontsize=10)
    plots.date_axis(panels[-1])
    plots.legend(figure)
    return figure
