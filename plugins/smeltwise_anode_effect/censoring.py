"""What a feed boost or a hand feed hides. Nobody can know whether an anode effect would have come without it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from smeltwise import Dataset
from smeltwise_anode_effect.boost import BOOSTS
from smeltwise_pot.effects import Effects

CENSORED = 1800  # s after a boost; the horizon of a warning
WOULD_HAVE_COME = 420  # s from a boost to the effect that it prevented; assumed
BY_HAND, USUAL = 1.5, 0.98  # a hand feed is this many times this quantile of the pot's feed rate; assumed


@dataclass(frozen=True)
class Boosts:
    """One pot's boosts in order, and the minutes in which it was fed `by_hand`, in seconds since 1970."""

    time: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    by_hand: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def after(self, time: np.ndarray) -> np.ndarray:
        """Whether each moment is in the time after a boost, which teaches nothing of a pot left alone."""
        return np.asarray(time - np.append(-np.inf, self.time)[np.searchsorted(self.time, time)] <= CENSORED)

    def until_next(self, time: np.ndarray) -> np.ndarray:
        return np.asarray(np.append(self.time, np.inf)[np.searchsorted(self.time, time)] - time)

    def before_hand_feed(self, time: np.ndarray) -> np.ndarray:
        return np.asarray(Boosts(self.by_hand).until_next(time) <= CENSORED)

    def hide(self, time: np.ndarray) -> np.ndarray:
        """Whether each moment's outcome is unknown. That of a moment before a boost is assumed, as `Past` says."""
        return np.asarray(self.after(time) | self.before_hand_feed(time))

    def near(self, time: np.ndarray) -> np.ndarray:
        """Whether extra feed may have changed what the half hour after each moment brought."""
        return np.asarray(self.hide(time) | (self.until_next(time) <= CENSORED))

    def unanswered(self, starts: np.ndarray) -> np.ndarray:
        """The times of those that no effect followed, each the first of its run."""
        first = self.time[~self.after(self.time)]
        return first[np.append(starts, np.inf)[np.searchsorted(starts, first)] - first > CENSORED]


def past_boosts(data: Dataset) -> dict[str, Boosts]:
    sent = data.samples(BOOSTS)
    time, places = sent["time"].to_numpy("datetime64[s]").astype(np.int64), sent.groupby("asset").indices
    return {asset: Boosts(time[places.get(asset, [])]) for asset in data.assets}


def extra_feeds(data: Dataset, effects: Mapping[str, Effects]) -> dict[str, Boosts]:
    """The boosts, and the hand feeds: feed far above the controller's overfeed, which no boost or effect explains."""
    found = past_boosts(data)
    for asset, boosts in found.items():
        ends, feed = data.series("feed_rate", asset, "1min", "mean")
        time, own = ends.astype(np.int64), effects[asset]
        free = np.isfinite(feed) & ~boosts.after(time)
        free &= (own.since_last(time) > CENSORED) & (own.until_next(time) > 60)
        if free.any():
            usual = max(np.quantile(feed[free], USUAL), 100)
            found[asset] = replace(boosts, by_hand=time[free & (feed > BY_HAND * usual)])
    return found


@dataclass(frozen=True)
class Past:
    """Each pot's effects and boosts, and the `share` of unanswered boosts that is taken to have prevented an effect.

    Boosts are assumed to prevent half of the effects, so as many as still came. Were they simply left out, each new
    model would forget the effects that it prevents, take every near miss for a sure one, and boost more than the last.
    """

    effects: Mapping[str, Effects]
    boosts: Mapping[str, Boosts]
    share: float

    @classmethod
    def of(
        cls, effects: Mapping[str, Effects], boosts: Mapping[str, Boosts], counted: Mapping[str, np.ndarray]
    ) -> "Past":
        boosted = [asset for asset, own in boosts.items() if len(own.time)]
        came = sum(len(counted[asset]) for asset in boosted)
        unanswered = sum(len(boosts[asset].unanswered(effects[asset].start)) for asset in boosted)
        return cls(effects, boosts, min(1.0, came / unanswered) if unanswered else 0.0)

    def prevented(self, asset: str) -> Effects:
        """When the effects would have come, each with the chance `share`."""
        start = self.boosts[asset].unanswered(self.effects[asset].start) + WOULD_HAVE_COME
        return Effects(start, start)
