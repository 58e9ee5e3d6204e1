"""The daily figures of some assets and days, with how much of each day they rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smeltwise.api.days import Days, DaySamples
from smeltwise.api.signals import split_column
from smeltwise.base.times import DAY, HOUR
from smeltwise.config.groups import Group
from smeltwise.storage.history.store import History
from smeltwise.windows.quality import FROZEN, IMPOSSIBLE, MARKED_BAD
from smeltwise.windows.samples import Samples, StoredSamples

# Stored beside the figures as `SOURCE.good` and so on, so that a report can state its data after the samples expire.
GOOD = "good"
LOST = {FROZEN: "frozen", IMPOSSIBLE: "impossible", MARKED_BAD: "bad"}
AROUND = 2 * HOUR  # how far a figure sees beyond its days, such as to the end of an event


@dataclass(frozen=True)
class Figures:
    """Figures from the same samples, each assets x days."""

    values: Mapping[str, np.ndarray]
    seen: np.ndarray  # the share of each day that has those samples now, good or bad
    coverages: Sequence[str]  # the stored figures that say what share it once had


def shares(
    samples: Samples, name: str, edges: np.ndarray, cut: DaySamples | None = None
) -> dict[str, np.ndarray]:
    """Of each day, the share with good samples of a fast signal, and the shares that were lost.

    `cut` is that signal's samples, if they are at hand.
    """
    start, end, assets = int(edges[0]), int(edges[-1]), len(samples.assets)
    cut = cut or DaySamples(samples.tracks(name, start, end)[0], assets, edges)
    good = np.nan_to_num(cut.coverage())
    found, rest = {GOOD: good} | {code: np.zeros(good.shape) for code in LOST.values()}, 1 - good
    for source in (name, *samples.group.asset_kind.sources(name)):
        for judged in samples.judged(source, start, end)[:1]:
            for cause, bad in judged.bad():
                if cause in LOST and bad.any():
                    marks = replace(judged.stored, values=np.where(bad, np.float32(1), np.float32(np.nan)))
                    share = np.minimum(np.nan_to_num(DaySamples(marks, assets, edges).coverage()), rest)
                    found[LOST[cause]], rest = found[LOST[cause]] + share, rest - share
    return found


def signal_figures(history: History, group: Group, assets: Sequence[str], edges: np.ndarray) -> list[Figures]:
    samples, kind = StoredSamples(history, group, assets, hindsight=True), group.asset_kind
    start, end = int(edges[0]) - AROUND, int(edges[-1]) + AROUND
    read = {name for figure in kind.daily for s in figure.sources for name in (s, *kind.origins(s))}
    samples.expect(dict.fromkeys(read, 0), np.array([start, end]))
    days = Days(
        group.properties,
        len(assets),
        edges,
        lambda name: samples.tracks(name, start, end)[0],
        lambda name: samples.good(name, start, end)[0],
    )
    found = []
    for source in dict.fromkeys(figure.sources[0] for figure in kind.daily):
        values = {figure.name: figure.compute(days) for figure in kind.daily if figure.sources[0] == source}
        parts = shares(samples, source, edges, days[source])
        seen = np.sum(list(parts.values()), axis=0)
        for code, share in parts.items():
            values[f"{source}.{code}"] = np.where((seen if code == GOOD else share) > 0, share, np.nan)
        found.append(Figures(values, seen, (f"{source}.{GOOD}", kind.coverage)))
    return found


def estimate_figures(
    history: History, periods: Mapping[str, int], group: Group, assets: Sequence[str], edges: np.ndarray
) -> list[Figures]:
    found = []
    for name in history.columns(int(edges[0]), int(edges[-1])):
        if period := periods.get(split_column(name)[0]):
            [track] = history.tracks(assets, [name], int(edges[0]), int(edges[-1]))
            days = DaySamples(track, len(assets), edges, period if period < DAY else 2 * period)
            values = {f"{name}.mean": days.mean(), f"{name}.coverage": days.coverage()}
            found.append(Figures(values, np.nan_to_num(days.coverage()), [f"{name}.coverage"]))
    return found
