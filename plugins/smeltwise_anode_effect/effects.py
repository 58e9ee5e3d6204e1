"""The history's anode effects, by the plant's tag or by the settings' rule, and which of them count."""

import numpy as np

from smeltwise import Dataset, Rows, SmeltwiseError, seconds, track
from smeltwise_anode_effect.settings import AnodeEffectSettings
from smeltwise_pot.effects import Effects, find_effects, in_effect

STEP = 3  # s
FAR_APART = 4 * 3600  # s; the samples between two such effects are not read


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


def warnable(data: Dataset, asset: str, effects: Effects, after: int) -> np.ndarray:
    """The starts that count: on a normal pot of an undisturbed line, and over `after` s into the period.

    One that came while the pot's data was lost counts too, as a miss.
    """
    start = effects.start[effects.start > data.start.astype(np.int64) + after]
    start = start[start <= data.end.astype(np.int64)]
    if not len(start):
        return start
    close = np.split(start, np.flatnonzero(np.diff(start) > FAR_APART) + 1)
    return start[np.concatenate([data.causes(Rows(asset, some - 60), ()) for some in close]) == ""]
