"""Each asset's operating state, and whether its line is disturbed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smeltwise.api.catalogue import STATE, STATE_OVERRIDE
from smeltwise.api.declarations import Input
from smeltwise.api.rules import Readings, StateRule
from smeltwise.api.signals import OperatingState, split_column
from smeltwise.config.groups import Group
from smeltwise.storage.history.tracks import keys
from smeltwise.windows.samples import Samples


@dataclass(frozen=True)
class _Marks:
    """Finds the samples at which a rule's test is true. Equal for one rule, so the live samples can keep its marks."""

    rule: StateRule

    def __call__(self, samples: Samples, start: int, end: int) -> np.ndarray:
        [track] = samples.tracks(first := self.rule.sources[0], start, end)
        return np.asarray(
            track.key[self.rule.test(samples.readings(track.key, start, end, {first: track.values[0]}))]
        )


def state_spans(group: Group) -> dict[str, int]:
    """The signals that the state rests on, and for how many seconds it looks back on each."""
    spans = {STATE: 0, STATE_OVERRIDE: 0}
    for rule in group.asset_kind.state_rules:
        for name in (name for source in rule.sources for name in (source, *group.asset_kind.sources(source))):
            spans[name] = max(spans.get(name, 0), group.asset_kind.lasts(rule, group.properties))
    return spans


def operating_state(
    samples: Samples, asset: np.ndarray, moments: np.ndarray, now: Readings | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each row the state, and whether the line is disturbed. An operator's word outranks a tag's or a file's."""
    kind = samples.group.asset_kind
    now = now or samples.readings(keys(asset, moments), int(moments.min()), int(moments.max()))
    found = {name: np.zeros(len(asset), bool) for name in ("starting", "stopped", "disturbed")}
    for rule in kind.state_rules:
        if rule.lasts is None:
            found[rule.state] |= rule.test(now)
        else:
            found[rule.state] |= samples.since(_Marks(rule), kind.lasts(rule, now.properties), asset, moments)
    state = np.where(found["starting"], OperatingState.STARTING, OperatingState.NORMAL)
    for said in (now[STATE], now[STATE_OVERRIDE]):
        state = np.where(
            np.isnan(said), state, np.where(np.isin(said, range(4)), said, OperatingState.SPECIAL)
        )
    return np.where(found["stopped"], OperatingState.STOPPED, state).astype(np.int8), found["disturbed"]


def line_disturbed(state: np.ndarray, disturbed: np.ndarray) -> bool:
    """Whether most of a group's normal assets are."""
    return bool(2 * disturbed[state == 0].sum() > (state == 0).sum())


def state_causes(group: Group, state: np.ndarray, disturbed: np.ndarray) -> np.ndarray:
    """Why each row gets no advice, or ""."""
    causes = np.array(
        ["", *(f"operating state is {each.name.lower()}" for each in list(OperatingState)[1:])], object
    )
    return np.where(
        disturbed & (state == 0), np.array(group.asset_kind.disturbance.reason, object), causes[state]
    )


def refusal_reason(samples: Samples, inputs: Sequence[Input], number: int, now: int) -> str:
    """Why one asset should get no advice at this very moment, or ""."""
    asset, moment = np.array([number]), np.array([now])
    if cause := state_causes(samples.group, *operating_state(samples, asset, moment))[0]:
        return str(cause)
    for window in inputs:
        needed = window.fresh and not window.optional and not window.last
        if needed and np.isnan(samples.at(window.signal, asset, moment)).all():
            return f"{window.signal} is bad or too old"
    return ""


def last_changes(samples: Samples, setpoint: str, start: int, end: int) -> np.ndarray:
    """When each asset's setpoint was last seen to move, or NaN. A period of bad quality is no move."""
    name, index = split_column(setpoint)
    columns = [(track, values) for track in samples.tracks(name, start, end) for values in track.values]
    track, values = columns[(index or 1) - 1]
    good = np.flatnonzero(np.isfinite(values))
    track, values = track.take(good), values[good]
    asset = track.asset
    moved = 1 + np.flatnonzero(
        ~np.isclose(values[1:], values[:-1], rtol=1e-6, atol=0) & (np.diff(asset) == 0)
    )
    changes = np.full(len(samples.assets), np.nan)
    changes[asset[moved]] = track.known[moved]
    return changes
