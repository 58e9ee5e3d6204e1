"""The history's anode effects, by the plant's tag or by the settings' rule, and which of them count."""

from collections.abc import Mapping

import numpy as np

from smeltwise import Dataset, Rows, SmeltwiseError, seconds, track
from smeltwise_anode_effect.settings import AnodeEffectSettings
from smeltwise_pot.effects import Effects, find_effects, in_effect

STEP = 3  # s
TOGETHER = 4 * 3600  # s; all pots that have an effect in such a period are read at once, and no others


def past_effects(data: Dataset, settings: AnodeEffectSettings) -> dict[str, Effects]:
    """Every pot's effects, in any operating state."""
    tagged = settings.effects_from != "rule" and data.has("anode_effect")
    if settings.effects_from == "tag" and not tagged:
        raise SmeltwiseError('the history has no anode_effect tag in this period; set effects_from = "rule"')
    found, gap = {}, seconds(settings.effect_end_after)
    for asset in track(data.assets, "Finding anode effects"):
        if tagged:
            time, tag = data.series("anode_effect", asset, f"{STEP}s", "max")
            found[asset] = find_effects(time.astype(np.int64), tag > 0.5, gap=gap)
        else:
            time, volts = data.series("cell_voltage", asset, f"{STEP}s", "min")
            own = settings.effect_voltage
            high = volts > own if own else in_effect(volts, data.properties(asset))
            lasting = volts > settings.effect_end_voltage
            samples = max(1, -(-seconds(settings.effect_duration) // STEP))
            found[asset] = find_effects(time.astype(np.int64), high, lasting, samples, gap)
    return found


def warnable(data: Dataset, effects: Mapping[str, Effects], after: int) -> dict[str, np.ndarray]:
    """Each pot's starts that count: on a normal pot of an undisturbed line, and over `after` s into the period.

    One that came while the pot's data was lost counts too, as a miss.
    """
    first, last = data.start.astype(np.int64) + after, data.end.astype(np.int64)
    starts = {asset: own.start[(own.start > first) & (own.start <= last)] for asset, own in effects.items()}
    rows = Rows.join([Rows(asset, start - 60) for asset, start in starts.items()])
    slot, normal = rows.time.astype(np.int64) // TOGETHER, np.zeros(len(rows), bool)
    for number in np.unique(slot):
        normal[slot == number] = data.causes(rows[slot == number], ()) == ""
    each = np.split(normal, np.cumsum([len(start) for start in starts.values()]))
    return {asset: start[own] for (asset, start), own in zip(starts.items(), each, strict=False)}
