"""How much slack a line has, and how far each of its pots is from the setpoint with the least kWh per tonne.

Lowering a setpoint saves energy until the gap under the anodes gets so narrow that the metal pad stirs: noise
rises and current efficiency falls. Call that the strain, exp(-headroom / width). It is 1 at the best setpoint,
where by definition the efficiency lost to a further step just cancels the volts saved.

Nobody measures the headroom, so Bayes' rule weighs it on two levels. A *case* is a kind of line: its pots' mean
headroom (the slack), their spread, the width, and the noise that strain adds. Each case, and in it each headroom
of each pot, is weighed by how well it explains noise and tapped metal: how they stand beside the other pots, and how
they moved when a setpoint did. So a few pots' answers to a step tell on the whole line.

Headroom is in the volts that a pot really shows, which may be less than those of its setpoint.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import erf

import numpy as np

from smeltwise import statistics as stats
from smeltwise_voltage.effect import Effect, effect_of
from smeltwise_voltage.evidence import Figure, blocks, read_figure
from smeltwise_voltage.line_days import same_setpoint

# The candidates, in V, and their weights before any evidence. All are assumed, and kept broad.
HEADROOMS = np.array([-120, -85, -60, -40, -25, -12, 0, 12, 25, 40, 57, 76, 98, 125, 160, 210]) / 1000
SLACKS = {-0.02: 0.06, 0.0: 0.2, 0.02: 0.18, 0.04: 0.18, 0.065: 0.18, 0.095: 0.12, 0.13: 0.08}
SPREADS = {0.004: 0.25, 0.028: 0.4, 0.065: 0.35}
WIDTHS = {0.018: 0.25, 0.05: 0.4, 0.1: 0.35}
# Noise may rise before efficiency falls, or after it: the share that it gains at the best setpoint, and its own width.
NOISES = {
    (0.03, 0.06): 0.15,
    (0.1, 0.03): 0.15,
    (0.12, 0.08): 0.2,
    (0.3, 0.04): 0.2,
    (0.35, 0.09): 0.15,
    (0.8, 0.05): 0.15,
}
# For log noise and for efficiency: one day's scatter, and what pots differ by without any strain.
SCATTER, BETWEEN = (0.35, 0.015), (0.12, 0.008)
BETWEEN_DOUBT = 0.5  # the deviation of its logarithm
SETTLED_WITHIN = (0.04, 0.09)  # V of its best, on the sure side and the other: where advice left a pot
UNLIKELIEST = 15  # one pot's answer rules nothing out by more than e to this power
DRIFT = 0.03  # V: a pot's headroom wanders as far as its line's pots differ, but at most this far
STRAYEST = 10  # deviations: a pot's level counts only this far from its line's
# No line follows these equations exactly, so more pots do not make the line's case ever more certain. This is the
# most pots that the levels, and the answers to steps, count as.
MOST_LEVELS, MOST_ANSWERS = 20, 90
FEWEST_PEERS = 5  # a smaller group is filled up with the usual pot of the training
STILL = 0.0075  # V: a setpoint that moved less has stood still


@dataclass(frozen=True)
class Record:
    """One line. Pots x days, NaN where a day says nothing; or one entry for each pot."""

    setpoints: np.ndarray
    log_noise: np.ndarray
    efficiency: np.ndarray
    setpoint_now: np.ndarray
    volts_now: np.ndarray
    origin: np.ndarray  # the setpoint that the plant itself usually gives the pot
    follow: float  # the share of a step that the voltage follows
    lag: np.ndarray  # days by which `efficiency` trails the truth
    cooling: np.ndarray  # the headroom that a bath colder than usual takes today
    settled: np.ndarray  # where advice had left the setpoint before these days; NaN if it gave none


@dataclass(frozen=True)
class Belief:
    cases: np.ndarray  # lines (slack and spread) x WIDTHS x NOISES: the probability of each
    # Within a case, a pot's headroom at its origin is as likely as the product of these two.
    by_metal: np.ndarray  # WIDTHS x lines x HEADROOMS x pots
    by_noise: np.ndarray  # NOISES x lines x HEADROOMS x pots
    chance: np.ndarray  # pots x WIDTHS x HEADROOMS, over all cases
    shift: np.ndarray  # from each pot's headroom at its origin to that of now
    follow: float
    noise_scatter: float  # of one day's log noise
    answered: int  # pots whose setpoint moved in the record

    @property
    def no_slack(self) -> float:
        """The probability that the line as a whole was at or below its best setpoints."""
        return float(self.cases.reshape(len(SLACKS), -1)[_values(SLACKS) <= 0].sum())

    def savings(self, step: np.ndarray | float) -> np.ndarray:
        """Pots x widths x HEADROOMS: the volts that a signed step saves, less the worth of the metal that it loses."""
        now, width = HEADROOMS + self.shift[:, None, None], _values(WIDTHS)[:, None]
        return cost(now, width) - cost(now + self.follow * np.reshape(step, (-1, 1, 1)), width)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((self.chance * values).sum(axis=(1, 2)))

    def interval(self, values: np.ndarray) -> np.ndarray:
        """Pots x the 5 % and 95 % points."""
        values, chance = values.reshape(len(values), -1), self.chance.reshape(len(values), -1)
        order = np.argsort(values, axis=1)
        below = np.take_along_axis(chance, order, axis=1).cumsum(axis=1)
        ends = np.column_stack([(below < share).sum(axis=1) for share in (0.05, 0.95)])
        return np.take_along_axis(values, np.take_along_axis(order, ends, axis=1), axis=1)

    def draw(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Whole lines, as likely as they are: the headrooms of now (count x pots), and the widths (count x 1)."""
        drawn = random.choice(self.cases.size, count, p=self.cases.ravel())
        line, width, noise = np.unravel_index(drawn, self.cases.shape)
        below = (self.by_metal[width, line] * self.by_noise[noise, line]).cumsum(axis=1)
        place = (below < below[:, -1:] * random.random(below[:, :1].shape)).sum(axis=1)
        return HEADROOMS[place] + self.shift, _values(WIDTHS)[width, None]


def cost(headroom: np.ndarray, width: np.ndarray) -> np.ndarray:
    """V: how much more a pot spends than at its best setpoint, with lost metal counted as volts."""
    return np.asarray(headroom + width * (_strain(headroom / width) - 1))


def believe(record: Record, usual: tuple[float, float] = (np.nan, np.nan)) -> Belief:
    """`usual` is the log noise and efficiency to set a very small group beside."""
    days = max(6, int(np.count_nonzero(np.isfinite(record.log_noise).any(axis=0).cumsum())))
    moves = record.follow * np.nan_to_num(stats.filled(record.setpoints[:, -days:]) - record.origin[:, None])
    late, first, moves = blocks(_late(moves, record.lag)), moves[:, :1], blocks(moves)
    unmoved = np.abs(moves - first) < record.follow * STILL
    place = same_setpoint(moves, record.follow * STILL)
    noise = read_figure(record.log_noise[:, -days:], unmoved, place, SCATTER[0])
    efficiency = read_figure(record.efficiency[:, -days:], unmoved, place, SCATTER[1])

    widths, (shares, noise_widths) = _values(WIDTHS)[:, None, None], _values(NOISES).T[..., None, None]
    volts, start = np.nan_to_num(stats.median(record.volts_now), nan=4), HEADROOMS[:, None]
    lost = effect_of(late, lambda move: -_strain((start + move) / widths) * widths / volts)
    louder = effect_of(moves, lambda move: np.log1p(shares * _strain((start + move) / noise_widths)))
    of_metal = _weigh(efficiency, lost, usual[1], BETWEEN[1])
    of_noise = _weigh(noise, louder, usual[0], BETWEEN[0])

    # In place, as these arrays are large.
    by_metal, by_noise = of_metal.levels, of_noise.levels
    by_metal *= _headroom_prior()[..., None]
    from_levels = np.log(_summed(by_metal, by_noise)).sum(axis=-1, dtype=float)
    by_metal *= of_metal.answers * _remembered(record)
    by_noise *= of_noise.answers
    summed = _summed(by_metal, by_noise)
    from_answers = np.log(summed).sum(axis=-1, dtype=float) - from_levels
    pots, answered = np.isfinite(noise.level).sum(), int((~unmoved).any(axis=1).sum())
    odds = (
        np.log(_case_prior())
        + (from_levels + of_metal.oddness[:, :, None] + of_noise.oddness[:, None]) / (1 + pots / MOST_LEVELS)
        + from_answers / (1 + answered / MOST_ANSWERS)
    )
    cases = np.exp(odds - odds.max())
    cases /= cases.sum()
    with_noise = np.einsum("lwnp,nlhp->wlhp", cases.astype(np.float32)[..., None] / summed, by_noise)
    chance = np.einsum("wlhp,wlhp->whp", with_noise, by_metal).transpose(2, 0, 1).astype(float, "C")

    # So far each headroom was taken to be the same on all days. The latest days correct that.
    of_noises = chance.sum(axis=1, keepdims=True) * cases.sum(axis=(0, 1))[:, None]
    pull, information = efficiency.drift(lost, chance) + noise.drift(louder, of_noises)
    spreads = cases.reshape(len(SLACKS), len(SPREADS), -1).sum(axis=(0, 2))
    drift = pull / (information + (spreads @ np.minimum(_values(SPREADS), DRIFT)) ** -2)
    shift = record.follow * np.nan_to_num(record.setpoint_now - record.origin) + drift - record.cooling
    return Belief(cases, by_metal, by_noise, chance, shift, record.follow, noise.scatter, answered)


@dataclass(frozen=True)
class _Likelihoods:
    """From one figure, as the figure's own candidates x lines x HEADROOMS x pots."""

    levels: np.ndarray  # of how each pot stands beside the others
    answers: np.ndarray  # of how it moved
    oddness: np.ndarray  # lines x candidates, a logarithm: of what the pots must differ by, apart from strain


def _weigh(figure: Figure, effect: Effect, usual: float, between: float) -> _Likelihoods:
    """In each case, the line's level and its pots' own differences are what strain leaves unexplained."""
    shape = (-1, len(HEADROOMS), len(figure.level))
    means, answers = (part.reshape(shape) for part in figure.weigh(effect))
    answers = np.exp((answers - answers.max(axis=(0, 1))).clip(-UNLIKELIEST))[:, None]
    known, prior = np.isfinite(figure.level), _headroom_prior()
    if not known.any():
        return _Likelihoods(np.ones_like(answers).repeat(len(prior), axis=1), answers, np.zeros((1, 1)))
    extra = max(FEWEST_PEERS - known.sum(), 0) * int(np.isfinite(usual))
    seen = np.append(figure.level[known], [usual] * extra)
    typical = np.median(seen)
    largest = 4 * max(float(stats.robust_sigma(seen - typical)), between)
    seen = seen.clip(typical - largest, typical + largest)

    mean = means[..., known].mean(axis=-1) @ prior.T
    variance = (means[..., known] ** 2).mean(axis=-1) @ prior.T - mean**2
    left = np.maximum(seen.var() - variance, (between / 2) ** 2)
    own = np.sqrt((len(seen) * left + 5 * between**2) / (len(seen) + 5))

    # Student's t with 5 degrees of freedom is (1 + stray² / 5)^-3, where stray = (away + mean) / own. Multiplied out,
    # the bracket is one matrix product.
    away = (np.nan_to_num(figure.level - seen.mean()).astype(np.float32) - means).reshape(len(means), -1)
    bracket = np.stack([5 * own**2 + mean**2, 2 * mean, np.ones_like(mean)], axis=-1) / (
        5 * own[..., None] ** 2
    )
    levels = bracket.astype(np.float32) @ np.stack([np.ones_like(away), away, away * away], axis=1)
    for part in levels:
        part.clip(1, 1 + STRAYEST**2 / 5, out=part)
        np.divide(1, part * part * part, out=part)
    levels = levels.reshape(*own.shape, *shape[1:])
    levels[..., ~known] = 1
    wider = np.log(own / between).T
    return _Likelihoods(levels, answers, -0.5 * (wider / BETWEEN_DOUBT) ** 2 - known.sum() * wider)


def _remembered(record: Record) -> np.ndarray:
    """The likelihood of each headroom, given where earlier advice left the pot.

    It is near its best there, or else short of it: the limits may have stopped the steps.
    """
    moved = record.settled - record.origin
    there = np.nan_to_num(HEADROOMS[:, None] + record.follow * moved)
    scale = np.where(np.sign(there) * moved < -STILL, SETTLED_WITHIN[1], SETTLED_WITHIN[0])
    return np.asarray((1 + (there / scale) ** 2 / 5) ** -3, np.float32)


def _summed(by_metal: np.ndarray, by_noise: np.ndarray) -> np.ndarray:
    """Their product over all headrooms: lines x WIDTHS x NOISES x pots."""
    return np.asarray(np.einsum("wlhp,nlhp->lwnp", by_metal, by_noise))


def _strain(headroom: np.ndarray) -> np.ndarray:
    """In widths. Below the best setpoint it grows only as a parabola, so that no far-fetched case rules the mean."""
    below = np.minimum(headroom, 0)
    return np.asarray(np.exp(below - headroom) - below + below**2 / 2)


def _late(moves: np.ndarray, lag: np.ndarray) -> np.ndarray:
    """Pots x days, through a first-order lag of each pot's days."""
    late, kept = moves.T.copy(), lag / (1 + lag)
    late[1:] *= 1 - kept
    for before, day in pairwise(late):
        day += kept * before
    return late.T


def _values(candidates: Iterable[object]) -> np.ndarray:
    return np.array(list(candidates), float)


@cache
def _headroom_prior() -> np.ndarray:
    """Lines x HEADROOMS. A few pots of any line are unlike the rest."""
    edges = (HEADROOMS[1:] + HEADROOMS[:-1]) / 2

    def shares(slack: float, spread: float) -> np.ndarray:
        return np.diff([-1, *(erf((edge - slack) / spread / 2**0.5) for edge in edges), 1]) / 2

    lines = [
        0.97 * shares(slack, spread) + 0.03 * shares(slack, 0.07) for slack in SLACKS for spread in SPREADS
    ]
    return np.array(lines, np.float32)


@cache
def _case_prior() -> np.ndarray:
    slacks, spreads, widths, noises = (list(each.values()) for each in (SLACKS, SPREADS, WIDTHS, NOISES))
    return np.einsum("l,w,n->lwn", np.outer(slacks, spreads).ravel(), widths, noises)
