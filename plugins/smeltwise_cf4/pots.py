"""Pots differ in ways that their signals do not show.

So a measured pot gets a factor of its own, the line's total is only as sure as the measured pots are many, and the
best use of the analyser is on pots that it has not seen.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from smeltwise import Rows

# All assumed, and set on simulated lines.
TRUST_AFTER = 1440  # minutes of a usual pot's CF4, at which a pot's own readings count for half
FACTOR_LIFE = np.timedelta64(30, "D")
FEWEST_POTS = 4
LEAST_SCATTER = 0.4  # between pots, in the logarithm of their mass; a few pots can agree by chance
WIDEST_USEFUL = 1.5  # the top of the total's interval over the total
POTS, POT_DAYS = "pots learnt from", "pot-days learnt from"
ERROR = "standard error of the line's total mass, from how those pots differ, %"


@dataclass(frozen=True)
class PotFactors:
    pots: np.ndarray  # sorted
    factors: np.ndarray
    measured_until: np.ndarray

    @classmethod
    def of(cls, rows: Rows, ppb: np.ndarray, level: np.ndarray, minutes: np.ndarray) -> "PotFactors":
        """Each pot's measured mass over its estimated one, drawn towards the line's."""
        pots, pot = np.unique(rows.assets, return_inverse=True)
        measured, said = np.bincount(pot, minutes * ppb), np.bincount(pot, minutes * level)
        prior, last = TRUST_AFTER * np.average(ppb, weights=minutes), np.full(len(pots), rows.time.min())
        np.maximum.at(last, pot, rows.time)
        return cls(pots, (measured + prior) / (said * measured.sum() / said.sum() + prior), last)

    def at(self, assets: np.ndarray, time: np.ndarray) -> np.ndarray:
        """It fades to 1 as the pot's anodes are changed, and is 1 for a pot that was not measured."""
        number = np.searchsorted(self.pots, assets).clip(0, len(self.pots) - 1)
        age = ((time - self.measured_until[number]) / FACTOR_LIFE).clip(0)
        return np.asarray(1 + (self.pots[number] == assets) * (self.factors[number] - 1) * np.exp(-age))


def campaign_notes(rows: Rows, ppb: np.ndarray, unseen: np.ndarray, minutes: np.ndarray) -> dict[str, float]:
    """`unseen` is the estimate of a network that did not learn from that pot.

    The standard error is the jackknife's, of the logarithm of measured over estimated mass. One pot can hold much
    of a campaign's mass, and the textbook formula for a ratio is then too hopeful.
    """
    pots, pot = np.unique(rows.assets, return_inverse=True)
    notes = {POTS: float(len(pots)), POT_DAYS: float(minutes.sum() / 1440)}
    measured, said = (own.sum() - own for own in (np.bincount(pot, minutes * part) for part in (ppb, unseen)))
    if len(pots) >= FEWEST_POTS and (measured > 0).all() and (said > 0).all():
        notes[ERROR] = float(100 * np.log(measured / said).std() * np.sqrt(len(pots) - 1))
    return notes


def trusted(notes: Mapping[str, float]) -> dict[str, float]:
    """Without the error that 0.1.0 stored. It came from the textbook formula, and its notes have no POT_DAYS."""
    return {name: value for name, value in notes.items() if name != ERROR or POT_DAYS in notes}


def total_spread(notes: Mapping[str, float], pots: int, pot_days: float) -> float:
    """A total over so many pots and pot-days, divided and multiplied by this, gives its 90 % interval. NaN if unknown.

    The campaign's error is in every total. A total of few pots or days has as much again of its own.
    """
    from scipy.special import stdtrit

    if ERROR not in trusted(notes) or not pot_days > 0:
        return np.nan
    error = max(notes[ERROR] / 100, LEAST_SCATTER / np.sqrt(notes[POTS]))
    own = max(notes[POTS] / pots, notes[POT_DAYS] / pot_days)
    return float(np.exp(stdtrit(notes[POTS] - 1, 0.95) * error * np.sqrt(1 + own)))


def why_no_interval(notes: Mapping[str, float]) -> str:
    if trusted(notes) != notes:
        return "a model from version 0.1.0 gives none, so train a new one"
    return f"it takes the default method, and CF4 measured on at least {FEWEST_POTS} pots"


def total_in_words(notes: Mapping[str, float], pots: int) -> str:
    """For a month of the whole line."""
    if np.isnan(spread := total_spread(notes, pots, 30 * pots)):
        return f"unknown; {why_no_interval(notes)}"
    words = f"{100 / spread - 100:.0f} to +{100 * spread - 100:.0f} %"
    return words + "; the campaign is too small to support a total, so measure more pots" * (
        spread > WIDEST_USEFUL
    )


def to_measure(estimated: Mapping[str, float], measured: Collection[str], count: int) -> list[str]:
    """Pots that were not measured, from high emitters to low, with more where more of the mass is.

    The highest alone would not do: they are partly high by error, and would pull the whole line's scale down.
    """
    pots = sorted(set(estimated) - set(measured) or estimated, key=lambda pot: (-estimated[pot], pot))
    if len(pots) <= count:
        return pots
    mass = np.array([estimated[pot] for pot in pots])
    share = np.cumsum(mass + mass.mean() / 3 + 1e-9)
    step = np.arange(count)
    places = np.searchsorted(share, share[-1] * (step + 0.5) / count)
    # A pot with several shares of the mass is named once, and passes the others on.
    return [pots[place] for place in np.maximum.accumulate(places - step).clip(max=len(pots) - count) + step]
