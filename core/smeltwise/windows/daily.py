"""Keeps the daily figures up to date with the samples and the config. They are kept for good."""

import hashlib
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smeltwise.api.signals import split_column
from smeltwise.base.checkpoints import Interrupted, checkpoint
from smeltwise.base.progress import track as show
from smeltwise.base.times import DAY, LATEST, Grid
from smeltwise.config.groups import Group
from smeltwise.storage.history.derived import (
    IMPORTED,
    move_to_midnights,
    rests_on_imports,
    rewrite_derived,
    times,
)
from smeltwise.storage.history.notes import change_note, read_note
from smeltwise.storage.history.parts import Part
from smeltwise.storage.history.segments import Segment
from smeltwise.storage.history.store import History
from smeltwise.storage.history.tracks import keys, reach
from smeltwise.windows.figures import Figures, estimate_figures, signal_figures
from smeltwise.windows.frozen import LONGEST

MARKER = "derived.json"
RULES = 2  # raise it when the same samples give other figures, so that they are derived again
CHUNK_SAMPLES = 800_000  # each takes about 400 bytes while its figures are derived


@dataclass(frozen=True)
class _Recipe:
    group: Group
    main: Collection[str]  # only a day with samples of these has figures
    reaches: Mapping[str, int]  # all that the figures read, and for how long after it a sample matters
    basis: str  # what else they depend on
    figures: Callable[[Group, Sequence[str], np.ndarray], Sequence[Figures]]


def main_sources(group: Group) -> set[str]:
    kind = group.asset_kind
    return {name for figure in kind.daily for name in (figure.sources[0], *kind.origins(figure.sources[0]))}


def close_signal_days(history: History, groups: Collection[Group], until: int = LATEST) -> bool:
    recipes = []
    for group in (group for group in groups if group.asset_kind.daily):
        kind = group.asset_kind
        read = {name for figure in kind.daily for s in figure.sources for name in (s, *kind.origins(s))}
        signals = [history.signals[name] for name in sorted(read)]
        settings = [
            (s.delay, s.max_age, s.possible, s.moves_within, s.frozen_after, group.frozen_after.get(s.name))
            for s in signals
        ]
        numbers = sorted((name, v) for name, v in group.properties.items() if isinstance(v, int | float))
        basis = hashlib.sha256(repr((RULES, history.zone.key, numbers, settings)).encode()).hexdigest()[:12]
        reaches = {signal.name: max(reach(signal), LONGEST) for signal in signals}
        recipes.append(_Recipe(group, main_sources(group), reaches, basis, partial(signal_figures, history)))
    return _close(history, recipes, LONGEST, until)


def close_estimate_days(
    history: History, groups: Collection[Group], periods: Mapping[str, int], until: int = LATEST
) -> bool:
    """Each estimate's mean and the share of the day that it covers, as `NAME.mean` and `NAME.coverage`."""
    figures = partial(estimate_figures, history, periods)
    return _close(
        history,
        [_Recipe(g, periods, dict.fromkeys(periods, 0), history.zone.key, figures) for g in groups],
        0,
        until,
    )


def summarised_until(history: History, groups: Collection[Group]) -> int:
    """A time before which no recorded sample is still needed for the groups' daily figures."""
    done = (note := read_note(history.segments.folder / MARKER)).get("assets", {})
    oldest = min((done.get(asset, 0) for group in groups for asset in group.assets), default=math.inf)
    waiting = [s.first for s in history.segments.list() if s.source == "live" and s.sequence > oldest]
    waiting += note.get("left", []) if groups else []
    return int(Grid(DAY, history.zone).floor(min(waiting))) if waiting else LATEST


def forget_import(history: History, groups: Collection[Group], segment: Segment, number: int) -> None:
    """Take back the figures that may rest on an import, and have its days derived again. Needs the upkeep lock."""
    path, grid = history.segments.folder / MARKER, Grid(DAY, history.zone)
    change_note(path, again=[*read_note(path).get("again", ()), [segment.first, segment.last]])
    main = {name for group in groups for name in main_sources(group)}
    parts = []
    with history.noting_damage():
        parts = [part for part in segment.parts if _holds(part, main)]

    def without(derived: Segment, table: pa.Table) -> pa.Table | None:
        rests = np.nan_to_num(rests_on_imports(table), nan=derived.sequence > number) > 0
        rows = rests & _covered(parts, table["asset"].cast(pa.string()), grid.index(times(table)), grid)
        return table.filter(~rows) if rows.any() else None

    rewrite_derived(history, without, segment.first - 2 * DAY, segment.last)


def _holds(part: Part, signals: Collection[str]) -> bool:
    return any(split_column(name)[0] in signals for name in part.columns)


def _covered(parts: Sequence[Part], asset: pa.Array, day: np.ndarray, grid: Grid) -> np.ndarray:
    """For rows of an asset and a day's number, whether that lies within the asset's span in any of the parts."""
    found = np.zeros(len(day), bool)
    for part in parts:
        number = pc.index_in(asset, pa.array(part.assets)).fill_null(-1).to_numpy()
        first, last = grid.index(part.spans)[number].T
        found |= (number >= 0) & (day >= first) & (day <= last)
    return found


def _close(history: History, recipes: Sequence[_Recipe], back: int, until: int) -> bool:
    """Derive the days whose samples or basis have changed, and those `back` seconds before. True if there were any.

    Those from the midnight `until` on are noted as left for the next call. So are the rest, if it is interrupted.
    """
    if not recipes or not history.segments.folder.exists():
        return False
    with history.segments.locked("upkeep"):
        # For each asset, the last segment and the basis that its figures rest on. Without them, all is derived again.
        note = read_note(path := history.segments.folder / MARKER)
        done, bases = note.get("assets", {}), note.get("bases", {})
        if note.get("zone") != history.zone.key:
            move_to_midnights(history)
        segments = [segment for segment in history.segments.list() if segment.source != "derived"]
        grid, todo, left = Grid(DAY, history.zone), [], set[int]()
        for recipe in recipes:
            oldest = min(done.get(a, 0) * (bases.get(a) == recipe.basis) for a in recipe.group.assets)
            after = max(recipe.reaches.values(), default=0)
            again = [(first - back, last + after) for first, last in note.get("again", ())]
            again += [(day, day) for day in note.get("left", ())]
            days, rate = _due(history, recipe, segments, oldest, again, back)
            later = grid.point(days) >= until
            left.update(grid.point(days[later]).tolist())
            todo += [(recipe, *chunk) for chunk in _chunks(recipe.group.assets, days[~later], grid, rate)]
        rest = todo[_derive(history, todo, segments) :] if todo else []
        left.update(day for *_, edges in rest for day in edges[:-1].tolist())
        newest = max((segment.sequence for segment in segments), default=0)
        assets = {asset: recipe.basis for recipe in recipes for asset in recipe.group.assets}
        marks = done | dict.fromkeys(assets, newest)
        change_note(
            path, assets=marks, bases=bases | assets, zone=history.zone.key, again=[], left=sorted(left)
        )
        if rest:
            raise Interrupted
        return bool(todo)


def _due(
    history: History,
    recipe: _Recipe,
    segments: Sequence[Segment],
    oldest: int,
    again: Sequence[Sequence[int]],
    back: int,
) -> tuple[np.ndarray, float]:
    """The numbers of the days, and the most samples a second that an asset has on them."""
    grid, assets = Grid(DAY, history.zone), recipe.group.assets

    def parts(
        segments: Sequence[Segment], signals: Collection[str], start: int, end: int
    ) -> Iterator[tuple[Part, np.ndarray]]:
        for segment in (segment for segment in segments if segment.first < end and segment.last >= start):
            found = []
            with history.noting_damage():
                found = [p for p in segment.parts if p.first < end and p.last >= start and _holds(p, signals)]
            for part in found:
                if len(spans := part.spans[part.places(assets)]):
                    yield part, spans

    changed = list(again)
    for segment in (segment for segment in segments if segment.sequence > oldest):
        first, last = _newer_than(history, segment, oldest)
        for part, spans in parts([segment], recipe.reaches, first, last + 1):
            if max(part.sequences) > oldest:
                after = max(recipe.reaches.get(split_column(name)[0], 0) for name in part.columns)
                spans = spans.clip(first, last)
                changed.append((spans.min() - back, spans.max() + after + DAY * part.whole_days))
    if not changed:
        return np.empty(0, np.int64), 1 / DAY
    wanted = np.unique(grid.index(np.clip(changed, 0, LATEST)), axis=0)
    start, end = grid.point(np.array([wanted.min(), wanted.max() + 1]))
    days: set[int] = set()
    rate = 1 / DAY
    for part, spans in parts(segments, recipe.main, start, end):
        for first, last in np.unique(grid.index(spans), axis=0).tolist():
            days.update(range(first, last + 1))
        rate = max(rate, min(part.rate, 1))
    due = [day for day in sorted(days) if ((wanted[:, 0] <= day) & (day <= wanted[:, 1])).any()]
    return np.array(due, np.int64), rate


def _newer_than(history: History, segment: Segment, sequence: int) -> tuple[int, int]:
    """The first and last time of what came after `sequence`. Merging imports makes none of them new."""
    with history.noting_damage():
        if segment.is_merged and (newer := [each for each in segment.imports if each.id > sequence]):
            return min(each.first for each in newer), max(each.last for each in newer)
    return segment.first, segment.last


def _derive(
    history: History, todo: Sequence[tuple[_Recipe, Sequence[str], np.ndarray]], segments: Sequence[Segment]
) -> int:
    """Gives how many of `todo` it has stored, which is all unless it was interrupted."""
    grid = Grid(DAY, history.zone)
    # Retention takes whole segments, so a day that starts before this may have lost some of its samples.
    expired = min((segment.first + DAY for segment in segments if segment.source == "live"), default=0)
    first, last = min(int(edges[0]) for *_, edges in todo), max(int(edges[-1]) for *_, edges in todo)
    near = history.visit(lambda segment, part: segment.source == "import" and part, None, first, last)
    imports = [part for part in near if part]
    blanks = []
    with history.writing("derived", history.is_simulated(first, last)) as writer, suppress(Interrupted):
        for recipe, assets, edges in show(todo, "Deriving daily figures"):
            checkpoint()
            asset, time = pa.array(np.repeat(assets, len(edges) - 1)), np.tile(edges[:-1], len(assets))
            values, blank = {}, {}
            for found in recipe.figures(recipe.group, assets, edges):
                kept = _had_more(history, found, assets, edges, expired).ravel()
                for name, figure in found.values.items():
                    values[name] = np.where(kept, np.nan, figure.ravel())
                    blank[name] = ~kept & np.isnan(figure.ravel()) & (found.seen.ravel() > 0)
            own = [part for part in imports if _holds(part, recipe.main)]
            imported = _covered(own, asset, grid.index(time), grid)
            values[IMPORTED] = np.where(np.isfinite(list(values.values())).any(axis=0), imported, np.nan)
            columns = {name: pa.array(figure, from_pandas=True) for name, figure in values.items()}
            writer.add(pa.table({"asset": asset, "time": time} | columns))
            blanks.append(pa.table({"asset": asset, "time": time, IMPORTED: imported} | blank))
    if blanks:
        whole = pa.concat_tables(blanks, promote_options="default")
        rewrite_derived(history, partial(_blanked, whole, expired), first, last)
    return len(blanks)


def _had_more(
    history: History, found: Figures, assets: Sequence[str], edges: np.ndarray, before: int
) -> np.ndarray:
    """The days before `before` whose stored figures rest on more of the day than is left, so that those stay."""
    earlier = np.full(found.seen.shape, np.nan)
    for coverage in found.coverages if edges[0] < before else ():
        [stored] = history.tracks(assets, [coverage], int(edges[1]), int(edges[-1]))
        earlier = np.where(
            np.isnan(earlier), stored.at(keys(np.arange(len(assets))[:, None], edges[1:]))[0], earlier
        )
    return np.asarray((earlier > found.seen + 1e-6) & (edges[:-1] < before))


def _blanked(blanks: pa.Table, expired: int, _: Segment, table: pa.Table) -> pa.Table | None:
    """Without the figures that the samples no longer give. An import does not wipe those of expired samples."""
    assets = pc.unique(blanks["asset"])

    def cells(rows: pa.Table, time: np.ndarray) -> pa.Array:
        return pa.array(
            keys(pc.index_in(rows["asset"].cast(pa.string()), assets).fill_null(-1).to_numpy(), time)
        )

    time = times(table)
    places = pc.index_in(cells(table, time), cells(blanks, blanks["time"].to_numpy()))
    blanks, changed = blanks.take(places), False

    def flags(name: str) -> np.ndarray:
        return np.asarray(blanks[name].fill_null(False).to_numpy())

    spared = flags(IMPORTED) & (time < expired) & (rests_on_imports(table) == 0)
    for name in set(table.column_names) & set(blanks.column_names[3:]):
        if (stale := flags(name) & ~spared & table[name].is_valid().to_numpy()).any():
            changed = True
            table = table.set_column(
                table.column_names.index(name), name, pc.if_else(stale, None, table[name])
            )
    return table if changed else None


def _chunks(
    assets: Sequence[str], days: np.ndarray, grid: Grid, rate: float
) -> Iterator[tuple[Sequence[str], np.ndarray]]:
    asset_days = max(1, int(CHUNK_SAMPLES / (rate * DAY)))
    length = max(1, asset_days // len(assets))  # assets before days, as a row group holds many assets
    for run in np.split(days, np.flatnonzero(np.diff(days) > 1) + 1):
        for start in range(0, len(run), length):
            some = run[start : start + length]
            together = asset_days // len(some)
            for first in range(0, len(assets), together):
                yield assets[first : first + together], grid.point(np.append(some, some[-1] + 1))
