"""Every pot's days as arrays, and on which of them it ran, was settling or was stopped."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from smeltwise import OperatingState, Site, SmeltwiseError
from smeltwise import statistics as stats
from smeltwise_pot.state import SHUNTED

MONTHS = 183  # days that are read at least, for trends and to see restarts
STUCK = 4  # days in a row with one age; such an age says nothing
LONG_STOP = 7  # days; a pot that stood this long is settling again, whatever its age reads
SIGNS_OF_LIFE = ("mean_voltage", "noise", "bath_temperature", "metal_tapped")
_STATE = ("pot_age", "operating_state", "mean_current")


@dataclass(frozen=True)
class PotDays:
    """Arrays are pots x days."""

    assets: list[str]
    groups: np.ndarray
    properties: dict[str, Mapping[str, Any]]  # by group
    dates: np.ndarray
    length: int  # the period is the last so many days
    end: int  # of the last day
    signals: dict[str, np.ndarray]
    ran: np.ndarray
    lining: np.ndarray  # the days since its last restart
    usual: np.ndarray  # it ran, and was neither settling nor special
    apart: np.ndarray  # for each pot on the last day: settling, special, stopped, no data, or ""


def read_days(
    site: Site, start: int, end: int, names: Collection[str], settling: int, before: int
) -> PotDays:
    """Up to the period's last whole day with data, and from at least `before` days ahead of it."""
    if not any(group.kind == "pot" for group in site.config.groups.values()):
        raise SmeltwiseError("the config has no group of pots")
    if (stored := site.history.span()) is None:
        raise SmeltwiseError("there is no history yet; load some with `smeltwise import`")
    end = min(end, stored[1], site.now())
    first, last = (datetime.fromtimestamp(moment, site.zone).date() for moment in (start, end))
    last = max(last - timedelta(1), min(first, last))

    def midnight(day: Any) -> int:
        return int(datetime.combine(day.item(), time(), site.zone).timestamp())

    oldest = datetime.fromtimestamp(stored[0], site.zone).date()
    since = max(min(first - timedelta(before), last - timedelta(MONTHS)), min(oldest, last))
    dates = np.arange(np.datetime64(since), np.datetime64(last + timedelta(1)))
    wanted = list(dict.fromkeys([*SIGNS_OF_LIFE, *_STATE, *names]))
    period = midnight(dates[0]), midnight(dates[-1] + 1)
    table, groups = site.daily(wanted, *period, close=False), site.groups(*period)
    assets = [asset for group in groups for asset in group.assets]
    table = table[table["asset"].isin(assets)]  # a pot that has left the config needs no decision
    signals = {name: table[name].to_numpy(float).reshape(len(assets), -1) for name in wanted}
    reported = np.any([np.isfinite(signals[name]) for name in SIGNS_OF_LIFE], axis=0)
    count = reported.sum(axis=0)
    # A day on which few pots have reported so far is not yet the meeting's day.
    known = np.flatnonzero((2 * count > np.append(0, count[:-1])) & (dates >= np.datetime64(first)))
    if start >= end or not len(known):
        raise SmeltwiseError(f"no pot has any of {', '.join(SIGNS_OF_LIFE)} on a whole day of this period")
    days = int(known[-1]) + 1
    signals, dates = {name: values[:, :days] for name, values in signals.items()}, dates[:days]
    said = signals["operating_state"].copy()
    ends = np.array([midnight(day + 1) for day in dates], "datetime64[s]")
    words = site.history.read(assets, "operating_state_override", end=midnight(dates[-1] + 1))
    early = words["time"].to_numpy("datetime64[s]") < ends[0]  # of these, only each pot's last still counts
    for word in words[~early | ~words["asset"].where(early).duplicated(keep="last")].itertuples():
        # An operator's word stands until the next, and NaN hands the pot back to its tags.
        pot, later = assets.index(word.asset), ends > np.datetime64(word.time.tz_localize(None), "s")
        said[pot, later] = signals["operating_state"][pot, later] if np.isnan(word.value) else word.value
    signals["operating_state"] = said
    starting = np.array([[group.properties["starting_age"]] for group in groups for _ in group.assets])
    return PotDays(
        assets,
        np.array([group.name for group in groups for _ in group.assets]),
        {group.name: group.properties for group in groups},
        dates,
        int((dates >= np.datetime64(first)).sum()),
        midnight(dates[-1] + 1),
        signals,
        *_states(signals, reported[:, :days], settling, starting),
    )


def _run_lengths(flags: np.ndarray) -> np.ndarray:
    """For each day, how many in a row up to it are true."""
    day = np.arange(1, flags.shape[1] + 1)
    return np.asarray(day - np.maximum.accumulate(np.where(flags, 0, day), axis=1))


def _believed(age: np.ndarray, starting: np.ndarray) -> np.ndarray:
    """Some plants' age stands still for months before a relining. Gaps count on from the last age."""
    same = np.diff(age, axis=1, prepend=np.nan) == 0
    ahead = _run_lengths(np.roll(same, -1, axis=1)[:, ::-1])[:, ::-1]
    stuck = (_run_lengths(same) + ahead + 1 >= STUCK) & (age >= starting)
    day = np.arange(age.shape[1])
    counted = stats.carried_forward(np.where(stuck, np.inf, age - day)) + day
    return np.where(np.isfinite(counted), counted, np.nan)


def _states(
    signals: dict[str, np.ndarray], reported: np.ndarray, settling_days: int, starting: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    said = signals["operating_state"]
    stopped = (said == OperatingState.STOPPED) | (signals["mean_voltage"] < SHUNTED)
    ran, age = reported & ~stopped, _believed(signals["pot_age"], starting)
    day = np.arange(ran.shape[1])
    restart = (_run_lengths(stopped) >= LONG_STOP) | (np.diff(age, axis=1, append=np.nan) < -LONG_STOP)
    restarted = np.maximum.accumulate(np.where(restart, day, -np.inf), axis=1)
    settling = (age < settling_days) | (said == OperatingState.STARTING)
    settling |= np.isnan(age) & (day - restarted < settling_days) & (day > restarted)
    special = said == OperatingState.SPECIAL
    words = {"stopped": stopped, "no data": ~reported[:, -2:].any(axis=1, keepdims=True)}
    words |= {"settling": settling, "special": special}
    apart = np.select([flags[:, -1] for flags in words.values()], list(words), "")
    signals["pot_age"] = np.where(signals["pot_age"] >= settling_days, signals["pot_age"], age)
    lining = ((day > restarted[:, -1:]) & ~(day < day[-1] - age[:, -1:])) | stopped[:, -1:]
    return ran, lining, ran & ~settling & ~special, apart
