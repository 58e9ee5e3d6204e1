"""`smeltwise report potential`: what would the voltage advice be worth on this history?"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from smeltwise import Report, plots
from smeltwise import statistics as stats
from smeltwise_voltage import potential
from smeltwise_voltage.potential import pair_off, smallest_shown, spread
from smeltwise_voltage.prospects import DRIFT, NoProspect, Prospect, read_prospects
from smeltwise_voltage.settings import PotentialSettings

if TYPE_CHECKING:
    from smeltwise import Site

YEAR = 365
TRIAL_WEEKS = np.array([4, 8, 13, 26])
# A line has no slack if the best setpoints would save less than this many V a pot, and that is as likely as this.
NO_SLACK, LIKELY, UNLIKELY = 0.006, 0.7, 0.05
FEWEST_ANSWERS = 5
RESTS_ON = ("mean_voltage", "mean_current", "metal_tapped", "metal_level", "noise")
NUMBERS = ["mwh", "low", "high", "money", "co2e", "kwh_per_tonne"]
TITLES = dict(
    zip(NUMBERS, ("expected, MWh", "low, MWh", "high, MWh", "money", "t CO2e", "kWh/t"), strict=True)
)
TITLES["headroom_mv"] = "slack, mV"


def build(site: "Site", start: int, end: int, settings: PotentialSettings) -> Report:
    report, lines = (
        Report("Potential: the possible saving from voltage advice"),
        list(read_prospects(site, start, end)),
    )
    found = [line for line in lines if isinstance(line, Prospect)]
    report.text(
        " ".join(f"{line.group}: {_summary(line, settings)}" for line in lines) or "The config has no pots."
    )
    if found:
        report.text(_units(settings))
    for line in found:
        report.figure(f"{line.group}: the saving over {line.days:.0f} days of advice.", _plot(line))
    columns = ["asset", "group", *NUMBERS, "headroom_mv", "trial", "note"]
    pots = [_pots(line, settings) for line in found] + [_left_out(line) for line in lines if line.left_out]
    table = pd.concat(pots).reindex(columns=columns) if pots else pd.DataFrame(columns=columns)
    report.table("By pot", table, table.rename(columns=TITLES))
    if found:
        totals = [_total(line, days, settings) for line in found for days in dict.fromkeys((line.days, YEAR))]
        table = pd.DataFrame(totals, columns=["group", "days of advice", *NUMBERS])
        report.table("In total", table, table.rename(columns=TITLES))
        facts = [[line.group, *fact] for line in found for fact in _facts(line)]
        report.table(
            "What is measured, and what is assumed",
            pd.DataFrame(facts, columns=["group", "what", "value", "how"]),
        )
        report.heading("Trial plan")
        for line in found:
            report.text(f"{line.group}: {_plan(line)}")
        report.table("What a trial could show", pd.concat(_trials(line) for line in found))
    site.quality(RESTS_ON, start, end).add_to(report)
    return report


def _numbers(
    line: Prospect, megawatt_hours: np.ndarray, kwh_per_tonne: np.ndarray, settings: PotentialSettings
) -> list[np.ndarray]:
    """NUMBERS, from draws."""
    (_, low, high), mean = spread(megawatt_hours), _expected(line, megawatt_hours)
    prices = (np.nan if price is None else price for price in (settings.power_price, settings.grid_co2))
    return [
        np.round(x, 2) + 0.0
        for x in (mean, low, high, *(mean * price for price in prices), _expected(line, kwh_per_tonne))
    ]


def _expected(line: Prospect, draws: np.ndarray) -> np.ndarray:
    """Their mean. NaN if the history cannot tell: it would be mostly an assumption, and too high without slack."""
    return np.asarray(draws.mean(axis=0) * (np.nan if _cannot_tell(line) else 1))


def _savings(line: Prospect, days: float) -> tuple[np.ndarray, np.ndarray]:
    """Draws x pots, in MWh and in kWh/t."""
    volts = line.draws.saving(days)
    return volts * line.megawatt_hours_per_volt * days, volts * line.kwh_per_volt


def _total(line: Prospect, days: float, settings: PotentialSettings) -> list[object]:
    megawatt_hours, kwh = _savings(line, days)
    return [
        line.group,
        days,
        *map(float, _numbers(line, megawatt_hours.sum(axis=1), kwh.mean(axis=1), settings)),
    ]


def _pots(line: Prospect, settings: PotentialSettings) -> pd.DataFrame:
    numbers = dict(zip(NUMBERS, _numbers(line, *_savings(line, line.days), settings), strict=True))
    more = {"headroom_mv": np.round(1000 * _expected(line, line.draws.headroom)) + 0.0}
    more["trial"] = np.where(_advised(line), "advise", "leave alone")
    return pd.DataFrame({"asset": line.pots, "group": line.group} | numbers | more)


def _left_out(line: Prospect | NoProspect) -> pd.DataFrame:
    notes = [f"not counted: {cause}" for cause in line.left_out.values()]
    return pd.DataFrame({"asset": list(line.left_out), "group": line.group, "note": notes})


def _advised(line: Prospect) -> np.ndarray:
    return pair_off(line.draws.most.mean(axis=0))


def _without_slack(line: Prospect) -> np.ndarray:
    """For each draw."""
    return np.asarray(line.draws.most.mean(axis=1) < NO_SLACK)


def _has_no_slack(line: Prospect) -> bool:
    return bool(_without_slack(line).mean() >= LIKELY)


def _cannot_tell(line: Prospect) -> bool:
    return bool(UNLIKELY <= _without_slack(line).mean() < LIKELY)


def _summary(line: Prospect | NoProspect, settings: PotentialSettings) -> str:
    if isinstance(line, NoProspect):
        return f"No figure can be given: {pd.Series(line.left_out).mode()[0]}."
    megawatt_hours, kwh = _savings(line, line.days)
    total, per_tonne = spread(megawatt_hours.sum(axis=1)), spread(kwh.mean(axis=1))
    no_slack, guess = _without_slack(line).mean(), _cannot_tell(line)

    def amount(numbers: np.ndarray, unit: str) -> str:
        mean, low, high = map(_round, numbers)
        return f"between {low} and {high} {unit}" if guess else f"about {mean} {unit} ({low} to {high})"

    words = (
        f"Over these {line.days:.0f} days, on {len(line.pots)} pots, the advice would save {amount(total, 'MWh')},"
        f" or {amount(per_tonne, 'kWh/t')}. These are 90 % ranges."
    )
    prices = (settings.power_price, "in money"), (settings.grid_co2, "t CO2e")
    if worth := [amount(total * price, unit) for price, unit in prices if price is not None]:
        words += f" That is {', and '.join(worth)}."
    if _has_no_slack(line):
        return f"This line shows no slack: its setpoints are near their best, so expect little. {words}"
    if not guess:
        return f"The history points to a saving. {words} Only a trial can confirm it."
    return (
        f"The history cannot tell whether this line has slack. There is a chance of about {no_slack:.0%} that it has"
        f" almost none. {words} Only a trial can tell, and it may show nothing."
    )


def _round(number: float) -> str:
    """To two figures, which is all that it has."""
    return f"{round(float(f'{number:.2g}')):,}"


def _units(settings: PotentialSettings) -> str:
    words = (
        "A saving is DC energy for the same metal. In the tables, low and high are the ends of the 90 % range."
        " The pots' ranges do not add up to the line's. A pot's slack is how far its voltage is above its best."
        " If the history cannot tell whether a line has slack, the tables give only the range."
    )
    if unset := [name for name in ("power_price", "grid_co2") if getattr(settings, name) is None]:
        words += f" For money and CO2e, set {' and '.join(unset)} in [reports.potential]."
    return words


def _facts(line: Prospect) -> list[tuple[str, str, str]]:
    record, follow = line.line.record, line.line.follow
    efficiency = stats.median(line.line.vitals.efficiency[line.counted])
    slack = 1000 * spread(line.draws.headroom.mean(axis=1))
    few = line.answered < FEWEST_ANSWERS
    return [
        (
            "Days that the slack is read from",
            f"the last {np.isfinite(record.log_noise).any(axis=0).sum()}",
            "measured",
        ),
        ("Usual voltage", f"{stats.median(record.volts_now[line.counted]):.3f} V", "measured"),
        (
            "Current efficiency",
            f"{100 * stats.median(line.line.efficiency[line.counted]):.1f} %",
            "measured, from tapped metal" if np.isfinite(efficiency) else "assumed: there is no metal_tapped",
        ),
        ("Pots whose setpoint moved enough to show their slack", str(line.answered), "measured"),
        (
            "Share of a step that the voltage follows",
            f"{follow.share:.2f} ± {follow.doubt:.2f}",
            f"measured, on {follow.pots} pots" if follow.pots else "assumed: no setpoint moved",
        ),
        (
            "The line's slack",
            f"{slack[1]:.0f} to {slack[2]:.0f} mV",
            "mostly assumed: too few setpoints moved to show how the pots answer"
            if few
            else "inferred, from how noise and tapped metal differ between pots and answered to steps",
        ),
        ("Below its best setpoint a pot", "gets noisy and loses metal, ever faster", "assumed"),
        (
            "How far a setpoint may move",
            "its limits" if line.has_limits else f"{1000 * DRIFT:.0f} mV",
            "from the config" if line.has_limits else "assumed",
        ),
        (
            "Share of the possible saving that advice reaches",
            "{:.0%} to {:.0%}, if all of it is accepted".format(*potential.REACHED),
            "assumed, from simulated lines",
        ),
    ]


def _trials(line: Prospect) -> pd.DataFrame:
    days, differences = 7 * TRIAL_WEEKS, float(_savings(line, 91)[1].std(axis=1).mean())
    savings = np.array([_savings(line, length)[1].mean(axis=1) for length in days])
    smallest = smallest_shown(line.energy, differences, days)
    enough = np.where(np.isnan(smallest), np.nan, 100 * (savings >= smallest[:, None]).mean(axis=1))
    columns = {
        "smallest saving that it shows, kWh/t": smallest,
        "expected saving if the line has slack, kWh/t": stats.mean(savings, ~_without_slack(line)),
    }
    columns["chance that the saving is that large, %"] = enough
    return pd.DataFrame({"group": line.group, "weeks": TRIAL_WEEKS} | columns).round(0)


def _plan(line: Prospect) -> str:
    trials, advised = _trials(line), line.pots[_advised(line)]
    if trials.iloc[:, 2].isna().all():
        return "No trial can be planned: that needs metal_tapped on at least 6 pots for 14 days."
    weeks, smallest, expected = trials.iloc[:, 1:4].to_numpy(float).T
    length = int(np.argmax(expected >= smallest)) if (shows := (expected >= smallest).any()) else -1
    words = (
        f"Put these {len(advised)} pots in advise mode: {', '.join(advised)}. Leave the others alone, and treat both"
        f" sets alike in all else. After {weeks[length]:.0f} weeks, the energy report would show a saving of"
        f" {smallest[length]:.0f} kWh/t or more four times in five."
    )
    if not shows:
        words += " The expected saving is smaller, so a trial may well show nothing."
    return words + (" On a line with no slack, a trial has little value." if _has_no_slack(line) else "")


def _plot(line: Prospect) -> Figure:
    figure, (whole, each) = plots.panels(1, 2, height=3.2, width_ratios=(2, 3))
    kwh = _savings(line, line.days)[1]
    whole.hist(kwh.mean(axis=1), 30, weights=np.full(len(kwh), 100 / len(kwh)), color=plots.BLUE)
    whole.set(xlabel="The line's saving, kWh/t", ylabel="Chance, %")
    mean, low, high = spread(kwh[:, np.argsort(-kwh.mean(axis=0))])
    rank = np.arange(1, len(mean) + 1)
    plots.interval(each, rank, low, high, "90 % range")
    if not _cannot_tell(line):
        each.plot(rank, mean, ".", color=plots.BLUE, label="Expected")
    each.axhline(0, color=plots.GREY, linewidth=0.8)
    each.set(xlabel="Pots, from the largest saving", ylabel="kWh/t")
    each.legend(frameon=False)
    return figure
