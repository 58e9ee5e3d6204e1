"""Whether a model's inputs still lie where they did in training.

A signal's level is its median over three days, read every four hours while the asset is normal. Passing events, such
as tapping, do not move that; a drifting sensor or a changed process does.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from smeltwise.api.signals import Signal, column
from smeltwise.base.times import DAY, HOUR
from smeltwise.config.advisors import AdvisorSetup
from smeltwise.site import Site
from smeltwise.storage.history.tracks import keys
from smeltwise.windows.samples import StoredSamples
from smeltwise.windows.state import operating_state

SPAN, STEP = 3 * DAY, 4 * HOUR
LEAST_READINGS = 6
CENSORED = HOUR // 2  # after a command; assumed
TRAINING_LEVELS = 240  # at most this many (asset, three days) are looked at
TOGETHER = 64  # assets that are read at once
WIDENING = 0.5  # of the trained range, on each side
Ranges = Mapping[str, Sequence[float]]


def _watched(site: Site, setup: AdvisorSetup) -> list[Signal]:
    kind = site.config.plugins.kind(setup.advisor.kind)
    names = {
        name
        for window in setup.advisor.inputs
        for name in (
            (window.signal,)
            if site.config.signals[window.signal].tolerance is not None
            else kind.sources(window.signal)
        )
    }
    return [
        site.config.signals[name] for name in sorted(names) if site.config.signals[name].tolerance is not None
    ]


def _after_commands(samples: StoredSamples, asset: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """What Smeltwise's own command did to a signal is no drift."""
    after, at = np.zeros(len(moments), bool), keys(asset, moments)
    for name in {*samples.group.commands, *samples.group.asset_kind.commands}:
        [sent] = samples.tracks(f"{name}_applied", int(moments.min()) - CENSORED, int(moments.max()))
        after |= np.searchsorted(sent.key, at, side="right") > np.searchsorted(sent.key, at - CENSORED)
    return after


def _levels(site: Site, signals: Sequence[Signal], assets: Sequence[str], end: int) -> dict[str, np.ndarray]:
    """Each signal's level in the three days up to `end`: assets of one group x indices. NaN with too few readings."""
    group, every = site.config.group_of[assets[0]], np.arange(end - SPAN + STEP, end + 1, STEP)
    readings: dict[str, list[np.ndarray]] = {signal.name: [] for signal in signals}
    # The more assets, the fewer moments at once. With one moment, the hours between are not read at all.
    for some in np.array_split(every, min(len(assets), len(every))):
        samples = StoredSamples(site.history, group, assets)
        asset, moments = np.repeat(np.arange(len(assets)), len(some)), np.tile(some, len(assets))
        state, disturbed = operating_state(samples, asset, moments)
        usual = (state == 0) & ~disturbed & ~_after_commands(samples, asset, moments)
        for name, found in readings.items():
            values = np.where(usual, samples.at(name, asset, moments), np.nan)
            found.append(values.reshape(-1, len(assets), len(some)))
    levels = {}
    for name, found in readings.items():
        values = np.concatenate(found, axis=2)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            enough = np.isfinite(values).sum(axis=2) >= LEAST_READINGS
            levels[name] = np.where(enough, np.nanmedian(values, axis=2), np.nan).T
    return levels


def _each_level(
    site: Site, setup: AdvisorSetup, signals: Sequence[Signal], end: int
) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    for assets in (site.config.groups[name].assets for name in setup.groups):
        for first in range(0, len(assets), TOGETHER):
            levels = _levels(site, signals, some := assets[first : first + TOGETHER], end)
            for number, asset in enumerate(some):
                yield asset, {name: own[number] for name, own in levels.items()}


def trained_ranges(site: Site, setup: AdvisorSetup, start: int, end: int) -> Ranges:
    """The lowest and highest level of each input in the period, over all assets and indices."""
    signals = _watched(site, setup)
    assets = [asset for name in setup.groups for asset in site.config.groups[name].assets]
    places = [([asset], moment) for asset in assets for moment in range(end - 1, start, -SPAN)]
    chosen = np.random.default_rng(0).permutation(len(places))[:TRAINING_LEVELS]
    found = [_levels(site, signals, *places[place]) for place in np.sort(chosen)] if signals else []
    ranges = {}
    for signal in signals:
        levels = np.concatenate([each[signal.name][0] for each in found])
        if len(levels := levels[np.isfinite(levels)]):
            ranges[signal.name] = [float(levels.min()), float(levels.max())]
    return ranges


def drifted(site: Site, setup: AdvisorSetup, ranges: Ranges, now: int) -> dict[str, str]:
    """For each asset with an input well outside the trained range, which one and by how much."""
    signals = [signal for signal in _watched(site, setup) if signal.name in ranges]
    doubts = {}
    for asset, levels in _each_level(site, setup, signals, now) if signals else ():
        causes = []
        for signal in signals:
            low, high = ranges[signal.name]
            margin = max(WIDENING * (high - low), signal.tolerance or 0.05 * max(abs(low), abs(high)))
            for index in np.flatnonzero(
                (levels[signal.name] < low - margin) | (levels[signal.name] > high + margin)
            ):
                name, level = (
                    column(signal.name, int(index) + 1 if signal.per else None),
                    levels[signal.name][index],
                )
                causes.append(
                    f"{name} has been at {level:.4g} {signal.unit}; training had {low:.4g} to {high:.4g}"
                )
        if causes:
            doubts[asset] = "; ".join(causes[:3])
    return doubts
