"""The default advice: a step down, a step up or nothing."""

import zlib
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from smeltwise import Batch
from smeltwise import statistics as stats
from smeltwise_voltage.condition import POOR, Condition, Guards, Usual, guards
from smeltwise_voltage.gain import stated_gain
from smeltwise_voltage.headroom import STILL, Record, believe
from smeltwise_voltage.line import Line
from smeltwise_voltage.settings import VoltageSettings

SAME = 0.0015  # V: setpoints closer than this differ only by rounding
# A step must be expected to gain this share of what its volts are worth. Lowering is the risky direction.
WORTH_LOWERING, WORTH_RAISING = 0.25, 0.1
SURE = 0.83  # a step down that is less likely than this to pay is a trial
FEWEST_ANSWERS, ANSWER_DAYS = 3, 6  # so is every step down, until this many pots have had one for these days
# Above the plant's own setpoint, a pot must be this much noisier than the line, and a step this likely to pay. A small
# group shows less well why its pots differ, so the step must be likelier by SMALL_GROUP over the number of pots.
NOISIER, LIKELY, SMALL_GROUP, LIKELIEST = 1.04, 0.58, 4.5, 0.85
# A pot on trial takes a further step only if it is this likely to pay, and until its voltage has come down this far, V.
FURTHER, TRIAL_DEPTH = 0.75, 0.03
# The trial shrinks, at most to FEWEST_PLACES of its size, once first steps have gained less than this share of their
# volts. For each share by which they fall short of WORTH_LOWERING, a new step must promise DISTRUST more.
PAYING, FEWEST_PLACES, DISTRUST = 0.3, 0.2, 0.4
BAD_ANSWER = 1.25  # noise that rose by less than this factor is never blamed on a step
BASELINE_DAYS = 30  # before a step. A few would be the quiet ones that led to it.


class Why(IntEnum):
    """What decided a pot's advice."""

    NO_SETPOINT = auto()
    NO_NOISE = auto()
    YOUNG = auto()
    HOT = auto()
    BACK = auto()
    WAITING = auto()
    RAISE = auto()
    NO_GAIN = auto()
    NO_TEMPERATURE = auto()
    COLD = auto()
    LOUD = auto()
    EFFECTS = auto()
    POOR = auto()
    RESTING = auto()
    LOWER = auto()
    TRIAL = auto()
    ON_TRIAL = auto()
    TRIAL_FULL = auto()


@dataclass(frozen=True)
class LastStep:
    """The latest change of each pot's setpoint, by anyone. Where there was none, its size is 0."""

    size: np.ndarray
    days: np.ndarray  # with a noise figure since, or in all
    louder: np.ndarray  # the noise since, over the usual noise before
    doubt: np.ndarray  # the standard error of its logarithm, in units of one day's scatter


@dataclass(frozen=True)
class Plan:
    step: np.ndarray  # V; NaN for no change
    why: np.ndarray
    gain: np.ndarray  # kWh/t; NaN if the evidence supports only a range
    gain_range: np.ndarray  # pots x its 5 % and 95 % points
    last: LastStep
    louder: np.ndarray  # since the last step, by more than chance
    guards: Guards


def lots(pots: Batch) -> np.ndarray:
    """A number below 1 for each pot that is drawn anew each day, and is the same in a replay."""
    names = map("{} {}".format, pots.assets.tolist(), pots.time.astype(int).tolist())
    return np.array([zlib.crc32(name.encode()) * 2654435761 % 2**32 for name in names]) / 2**32


def last_step(record: Record) -> LastStep:
    setpoints, day = stats.filled(record.setpoints), np.arange(record.setpoints.shape[1])
    other = np.abs(setpoints - record.setpoint_now[:, None]) > SAME
    last_other = np.where(other, day, -1).max(axis=1, keepdims=True)
    size = record.setpoint_now - np.take_along_axis(setpoints, last_other, axis=1)[:, 0]
    since = np.where(day > last_other, record.log_noise, np.nan)
    before = np.where((day <= last_other) & (day > last_other - BASELINE_DAYS), record.log_noise, np.nan)
    days, days_before = np.isfinite(since).sum(axis=1), np.isfinite(before).sum(axis=1)
    doubt = np.sqrt(1 / np.maximum(days, 1) + 1 / np.maximum(days_before, 1))
    return LastStep(
        np.where(other.any(axis=1), size, 0), days, np.exp(stats.mean(since) - stats.mean(before)), doubt
    )


def plan(line: Line, condition: Condition, usual: Usual, settings: VoltageSettings, lot: np.ndarray) -> Plan:
    record, seen = line.record, line.vitals
    belief, last = believe(record, (np.log(usual.noise), usual.efficiency)), last_step(record)
    held = guards(seen, usual, settings)

    def prospects(step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expected gain as a share of what the step's volts are worth, and the chance of any gain."""
        savings = belief.savings(step)
        return belief.mean(savings) / np.abs(record.follow * step), belief.mean(savings > 0)

    louder = last.louder > np.maximum(BAD_ANSWER, np.exp(2 * belief.noise_scatter * last.doubt))
    stepped_down = last.size < -min(STILL, settings.step / 2 - SAME)
    watched = stepped_down & (last.days >= 1) & (last.days <= max(7, settings.wait_days))
    back, waiting = watched & (louder | condition.cold | condition.effects), last.days < settings.wait_days

    # What stands of our own steps down: staff may have taken some back.
    standing = np.minimum(np.fmax(line.moved, record.setpoint_now - record.origin), 0)
    lowered = standing < -SAME
    raising = np.where(lowered, np.minimum(-standing, settings.step), settings.step)
    lowering = _supported_step(record, usual.lowest_setpoint, settings.step)
    (worth_raising, raising_pays), (worth_lowering, lowering_pays) = prospects(raising), prospects(lowering)
    # Tapped metal alone never raises a pot above its own: a quiet one that seems wasteful has some other fault.
    squeezed = (seen.week_noise > NOISIER * held.line_noise) & (worth_raising > WORTH_RAISING)
    squeezed &= raising_pays >= min(LIKELY + SMALL_GROUP / len(lot), LIKELIEST)
    up = np.where(lowered, worth_raising > 0, squeezed)

    # History alone makes no step sure: it shows only the setpoints that people chose.
    places = int(np.ceil(settings.trial_share * len(lot)))
    tried = (line.lowered_for >= ANSWER_DAYS).sum() >= min(FEWEST_ANSWERS, places)
    undoing, needed = belief.savings(-standing), WORTH_LOWERING
    sure, on_trial = tried & (lowering_pays >= SURE), lowered & ~(tried & (belief.mean(undoing < 0) >= SURE))
    if tried:
        first = belief.mean(belief.savings(-standing - settings.step) - undoing) / (
            record.follow * settings.step
        )
        paid = np.average(first, weights=np.minimum(line.lowered_for, ANSWER_DAYS))
        places = int(np.ceil(places * np.clip(paid / PAYING, FEWEST_PLACES, 1)))
        needed += DISTRUST * max(WORTH_LOWERING - paid, 0)

    rules = {
        Why.NO_SETPOINT: np.isnan(record.setpoint_now),
        Why.YOUNG: condition.young,
        Why.NO_NOISE: np.isnan(record.volts_now + line.days["mean_voltage"][:, -1] + record.log_noise[:, -1]),
        Why.HOT: held.hot & (back | (up & ~waiting)),
        Why.BACK: back,
        Why.WAITING: waiting,
        Why.RAISE: up,
        Why.NO_TEMPERATURE: held.unread,
        Why.COLD: condition.cold | held.cool,
        Why.LOUD: condition.noisy | held.loud,
        Why.EFFECTS: condition.effects,
        Why.POOR: ~(condition.state < POOR),
        Why.NO_GAIN: ~(worth_lowering > needed),
        Why.RESTING: (last.size > 0) & (last.days < settings.rest_days),
        Why.LOWER: sure,
        Why.ON_TRIAL: on_trial & ((record.follow * standing < -TRIAL_DEPTH) | (lowering_pays < FURTHER)),
    }
    why = np.select(list(rules.values()), list(rules), Why.TRIAL)

    # Pots join the trial by lot, so that those who take no advice keep no place. The promising ones have better odds.
    joining = np.flatnonzero((why == Why.TRIAL) & ~on_trial)
    joining = joining[np.argsort(lot[joining] / worth_lowering[joining] ** 2)]
    why[joining[max(places - on_trial.sum(), 0) :]] = Why.TRIAL_FULL

    step = np.select(
        [why == Why.BACK, why == Why.RAISE, np.isin(why, (Why.LOWER, Why.TRIAL))],
        [np.minimum(-last.size, settings.step), raising, lowering],
        np.nan,
    )
    return Plan(step, why, *stated_gain(line, belief, step, bool(tried)), last, louder, held)


def _supported_step(record: Record, lowest: float, step: float) -> np.ndarray:
    """Below the setpoints seen in training, only half a step, until the pot itself has taken one well."""
    now = record.setpoint_now
    has_come_down = np.fmax.reduce(record.setpoints, axis=1) > now + SAME
    tested = (now < lowest - SAME) & has_come_down
    return -np.where(tested, step, np.clip(np.nan_to_num(now - lowest), step / 2, step))
