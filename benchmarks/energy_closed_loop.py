"""The voltage advisor in closed loop on the test plants, beside an oracle and the paper's method.

    python benchmarks/energy_closed_loop.py [--half tuning]

Every policy meets the same pots, weather and faults. The gain is in true kWh/t over the whole trial, the first day
included. Each plant also runs with every pot at its best setpoint, where there is nothing to gain.

Targets: 70 % of the oracle's gain where there is slack; a loss of at most 5 kWh/t on any line; anode effects that rise
by no more than under the oracle; a 90 % interval of a step's gain that holds the true gain 85 to 95 % of the time;
and a range from `report potential` that holds the true saving four times in five.
"""

import argparse
import re

import numpy as np
import pandas as pd
from scipy import stats

from energy_loop import Start, advised, report_on, ruled, table_of, true_gain, untouched
from population import has_slack, plants, summary

# The paper's method has nothing to stop it but the limits, so it gets tighter ones. On the tuning half,
# lowering every pot by 20 mV gained more than by 40 mV.
PAPER_DRIFT = 0.02
AS_IT_IS, AT_BEST, MORE = "As the plants are", "With every pot at its best", "effects over the oracle's, %"
CHECK_EVERY = 12  # days between two checks of the gain's interval. Each plant starts on another day.


def potential(start, idle, trial):
    """Whether the range that the history gave holds the MWh saved in as many days of advice, and its width."""
    report = report_on("potential", start.spec, start.reports)
    total, pots = table_of(report, "In total").iloc[0], table_of(report, "By pot").dropna(subset="high").asset
    pot, day = (idle.truth.index.get_level_values(name) for name in ("asset", "time"))
    counted = idle.truth.index[pot.isin(pots) & day.isin(day.unique().sort_values()[: len(start.before)])]
    saved = (idle.energy(counted) - trial.energy(counted)) * idle.truth.metal[counted].sum() / 1e6
    return {
        "MWh saved": saved,
        "stated": total.mwh,
        "low": total.low,
        "high": total.high,
        "in range": total.low <= saved <= total.high,
    }


def checked_trial(start, days):
    """The advisor's trial, and a sample of its steps: the stated gain and interval, and the true gain, per 10 mV."""
    checks = []

    def check(line, advice):
        steps = np.nan_to_num(advice.value - line.setpoints)
        if (line.time // 86400 + start.spec.seed) % CHECK_EVERY or not steps.any():
            return
        gains = true_gain(line, steps)
        for pot in np.flatnonzero((steps != 0) & np.isfinite(gains)):
            ends = re.search(r"90 % interval (-?\d+) to (-?\d+)", advice.reason[pot]).groups()
            per_10_mv = np.array([advice.gain[pot], gains[pot]]) * 0.01 / abs(steps[pot])
            checks.append((steps[pot], *map(float, ends), *per_10_mv))

    return advised(start, days, watch=check), pd.DataFrame(
        checks, columns=["step", "low", "high", "stated", "true"]
    )


def effects(outcome):
    return outcome.truth.ae_count.groupby("asset").sum().astype(float)


def margin(values):
    """Half the width of the 90 % interval of their mean."""
    return stats.t.ppf(0.95, len(values) - 1) * stats.sem(values)


def compare(start, days, rivals):
    idle, (trial, checks) = untouched(start, days), checked_trial(start, days)
    outcomes, scores = {"advisor": trial} | {name: run() for name, run in rivals.items()}, {}
    for name, outcome in outcomes.items():
        scores[name] = idle.energy() - outcome.energy()
        scores[f"{name} effects, %"] = 100 * (effects(outcome).sum() / effects(idle).sum() - 1)
        if name != "oracle" and rivals:
            gain = idle.energy() - outcomes["oracle"].energy()
            scores[f"{name} share, %"] = 100 * scores[name] / gain if has_slack(start.spec) else np.nan
    if rivals:
        more = 100 * (effects(trial) - effects(outcomes["oracle"])) / effects(idle).mean()
        scores |= {MORE: more.mean(), "its 90 % margin": margin(more)}
    return {"scores": scores, "potential": potential(start, idle, trial), "checks": checks}


def score_plant(spec, options):
    """The plant as it is, and with every pot at its best."""
    start = Start.after(spec, options.history)
    rivals = {
        "oracle": lambda: ruled(start, options.days, lambda line: line.best_setpoints),
        "paper": lambda: advised(start, options.days, max_drift=options.paper_drift, method="paper"),
    }
    return {
        AS_IT_IS: compare(start, options.days, rivals),
        AT_BEST: compare(Start.after(spec, options.history, True), options.days, {}),
    }


def coverage(checks):
    below, above = checks.true < checks.low, checks.true > checks.high
    down = checks[checks.step < 0].reset_index()
    stated = down.dropna()
    return {
        "steps": len(checks),
        "inside, %": 100 * (~below & ~above).mean(),
        "below, %": 100 * below.mean(),
        "steps down": len(down),
        "of them with a stated gain": len(stated),
        "stated gain": stated.stated.mean(),
        "true gain": stated.true.mean(),
        "true gain of the others": down.true.drop(stated.index).mean(),
        "width": (checks.high - checks.low).mean(),
    }


def show(results):
    for title in (AS_IT_IS, AT_BEST):
        scores = {name: plant[title]["scores"] for name, plant in results.items()}
        print(f"\n{title}")
        summary(
            scores, [name for name in next(iter(scores.values())) if "effects" in name or "margin" in name]
        )
        if title == AS_IT_IS:
            more = [plant[MORE] for plant in scores.values()]
            print(f"The mean of the {MORE}: {np.mean(more):+.2f} ± {margin(more):.2f} (90 % interval)")
        checks = {name: plant[title]["checks"] for name, plant in results.items()}
        print("\nThe interval of a step's gain, in kWh/t per 10 mV")
        summary({name: coverage(each) for name, each in checks.items()}, ["below, %", "width"])
        print("All steps:", pd.Series(coverage(pd.concat(checks.values()))).round(1).to_dict())
    ranges = {
        name + " at best" * (title == AT_BEST): line["potential"]
        for name, plant in results.items()
        for title, line in plant.items()
    }
    print("\nThe potential")
    summary(ranges)
    print(
        f"The range holds the saving on {sum(each['in range'] for each in ranges.values())} of {len(ranges)} lines"
    )


def read_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=["tuning", "scoring"], default="scoring")
    parser.add_argument("--pots", type=int, default=60)
    parser.add_argument("--history", type=int, default=60, help="days to train on")
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--paper-drift", type=float, default=PAPER_DRIFT, help="V")
    return parser.parse_args()


def main():
    options = read_options()
    print(
        f"{options.pots} pots, {options.history} days of history, then {options.days} of trial. Gains in kWh/t."
    )
    show({spec.design: score_plant(spec, options) for spec in plants(options.half, options.pots)})


if __name__ == "__main__":
    main()
