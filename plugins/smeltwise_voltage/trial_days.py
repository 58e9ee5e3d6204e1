"""The days that the energy report reads: its period, and those before each pot's first step.

The years between are skipped, so that a week's report costs the same however old the trial is. A pot's age tells
whether it was relined meanwhile.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from smeltwise import OperatingState
from smeltwise import statistics as stats

if TYPE_CHECKING:
    from smeltwise import Site

DAY = 86400
BEFORE_DAYS = 60  # that are read ahead of a pot's first step, even if the report's period starts later
MARGIN_DAYS = 15  # on each side of skipped days, as taps and the metal level are smoothed over days
FEWEST_SKIPPED = 60  # days
AGE_SLIP = 30  # days by which an age may stray from the calendar in one lining
SIGNALS = (
    "mean_voltage",
    "mean_current",
    "metal_tapped",
    "metal_level",
    "noise",
    "ae_count",
    "operating_state",
    "pot_age",
)
Span = tuple[int, int]


@dataclass(frozen=True)
class TrialDays:
    spans: list[Span]  # that were read
    days: pd.DatetimeIndex
    signals: dict[str, np.ndarray]  # pots x days


def joined(spans: Iterable[Span]) -> list[Span]:
    """In order, and as one where little lies between them."""
    found: list[Span] = []
    for first, end in sorted(spans):
        if found and first < found[-1][1] + FEWEST_SKIPPED * DAY:
            first, end = found[-1][0], max(found.pop()[1], end)
        found.append((first, end))
    return found


def read_trial_days(site: "Site", pots: Sequence[str], start: int, end: int, steps: pd.Series) -> TrialDays:
    """`steps` has the time of the first step of each pot that is to be compared."""
    stored = site.history.span(pots) or (start, end)

    def read(first: int, last: int) -> TrialDays:
        table = site.daily(SIGNALS, first := max(first, stored[0] - DAY + 1), min(last, stored[1]))
        days = pd.DatetimeIndex(table.day.unique())
        table = table.set_index(["asset", "day"]).reindex(pd.MultiIndex.from_product([pots, days]))
        signals = {name: table[name].to_numpy(float).reshape(len(pots), len(days)) for name in SIGNALS}
        return TrialDays([(first, last)], days, signals)

    def around(times: pd.Series) -> list[Span]:
        return [(t - BEFORE_DAYS * DAY, min(t + MARGIN_DAYS * DAY, end)) for t in times.unique().tolist()]

    *earlier, last = joined([*around(steps), (start, end)])
    if not earlier:
        return read(*last)
    latest = read(last[0] - MARGIN_DAYS * DAY, end)
    started = _started(latest, last=False)
    if np.isfinite(started).sum() <= np.isfinite(latest.signals["mean_voltage"]).any(axis=1).sum() / 2:
        return read(earlier[0][0], end)  # without ages, only the days themselves show a relining
    # A pot that was relined after its first step has nothing to be compared with.
    lasting = steps[steps / DAY >= pd.Series(started, pots)[steps.index] - AGE_SLIP]
    for span in reversed(joined(around(lasting[lasting < last[0]]))):
        latest = _bridged(read(*span), latest)
    return latest


def _started(read: TrialDays, last: bool) -> np.ndarray:
    """The day since 1970 on which each pot started, by its first or last age. NaN if its age does not count up."""
    age = read.signals["pot_age"]
    if not len(read.days):
        return np.full(len(age), np.nan)
    started = stats.filled(read.days.to_numpy("datetime64[D]").astype(int) - age)[:, -last]
    return np.where((np.diff(stats.filled(age)) > 0).any(axis=1), started, np.nan)


def _bridged(earlier: TrialDays, later: TrialDays) -> TrialDays:
    """With some empty days between them. A pot counts as stopped on those, unless its age shows the same lining."""
    if not len(earlier.days):
        return later
    between = pd.date_range(earlier.days[-1], periods=MARGIN_DAYS + 1)[1:]
    same = np.abs(_started(earlier, last=True) - _started(later, last=False)) <= AGE_SLIP
    empty = {name: np.full((len(same), len(between)), np.nan) for name in SIGNALS}
    empty["operating_state"][~same] = OperatingState.STOPPED
    return TrialDays(
        earlier.spans + later.spans,
        pd.DatetimeIndex(np.concatenate([earlier.days, between, later.days])),
        {name: np.hstack([earlier.signals[name], empty[name], later.signals[name]]) for name in SIGNALS},
    )
