"""The gain that is stated with a step, and its 90 % interval."""

import numpy as np

from smeltwise import statistics as stats
from smeltwise_voltage.headroom import Belief
from smeltwise_voltage.line import Line

# The belief alone is too sure, as a pot's headroom keeps changing after the step. These were set on the tuning half of
# the test plants. The interval grows by these shares of the step, towards less headroom and towards more.
TIGHTER, LOOSER = 1.05, 0.35
KEPT = 0.4  # the share of a small expected gain that a step down really makes. A large one is made in full.
# Steps down are advised just when the belief errs towards slack, so on a line at its best their mean is far too high.
# No mean is stated until a trial has left so small a probability of such a line, and the interval reaches lower.
SHOWN, TIGHTER_UNTIL_SHOWN = 1e-5, 1.4


def stated_gain(line: Line, belief: Belief, step: np.ndarray, tried: bool) -> tuple[np.ndarray, np.ndarray]:
    """In kWh/t: each pot's gain, and pots x the two ends of its interval. NaN where `step` is.

    `tried` is whether enough pots have answered a step down. Until the line's slack is shown, such a step has no gain.
    """
    shown = tried and belief.no_slack < SHOWN
    savings, down, volts = belief.savings(np.nan_to_num(step)), step < 0, belief.follow * np.abs(step)
    mean, ends = belief.mean(savings), belief.interval(savings).T
    # The share that the voltage follows is in doubt too.
    doubt = stats.Z90 * line.follow.doubt / line.follow.share * mean
    added = volts * np.where(
        down, [[TIGHTER if shown else TIGHTER_UNTIL_SHOWN], [LOOSER]], [[LOOSER], [TIGHTER]]
    )
    below, above = np.sqrt((ends - mean) ** 2 + doubt**2 + added**2)
    # A step down saves at most its own volts, and a step up loses at most those.
    low = np.where(down, mean - below, np.maximum(mean - below, -step))
    high = np.where(down, np.minimum(mean + above, -step), mean + above)
    gain = mean * np.where(down, KEPT + (1 - KEPT) * mean / volts if shown else np.nan, 1)
    return line.kwh_per_tonne(np.where(np.isnan(step), np.nan, gain)), line.kwh_per_tonne(
        np.array([low, high])
    ).T
