"""What the anode currents say of each feeder's zone.

The anodes are in parallel, so those over a lean zone shed current as the pot runs lean, and take it back when it is
fed. That swing tells the zones apart, where an anode's standing share tells mostly how high it was set.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from smeltwise import Batch, statistics
from smeltwise_alumina.observer import HOURS, Constants, Tracked

LEAST_LOAD = 0.6  # of the mean anode's current; assumed to mark one that is new or out
_middle = partial(statistics.median, keepdims=True, lower=True)


def zone_weights(properties: Mapping[str, Any]) -> np.ndarray:
    """Zones x anodes: how much of each anode lies in each zone. Each side is counted from the tap end."""
    order, zones = np.array(properties.get("anode_order", ()), int), int(properties.get("feeders", 0))
    weights = np.zeros((zones, len(order)))
    for side in np.array_split(order, 2):
        edges, zone = np.linspace(0, zones, len(side) + 1), np.arange(zones)[:, None]
        weights[:, side - 1] = (np.minimum(edges[1:], zone + 1) - np.maximum(edges[:-1], zone)).clip(0)
    return weights


def zone_means(values: np.ndarray, properties: Mapping[str, Any]) -> np.ndarray:
    """From ... x anodes to ... x zones, over the anodes that have a value."""
    known, weights = np.isfinite(values), zone_weights(properties).T
    total = known @ weights
    return np.asarray(np.where(known, values, 0) @ weights / np.where(total > 0, total, np.nan))


def _slope_weights(driver: np.ndarray, floor: float) -> np.ndarray:
    """What each step counts in a share's slope against a driver (rows x steps), apart from a steady drift."""
    time = np.linspace(-1, 1, driver.shape[1])
    driver = driver - driver.mean(axis=1, keepdims=True)
    driver -= np.outer(driver @ time / (time @ time), time)
    return np.asarray(driver / (np.vecdot(driver, driver)[:, None] + floor))


def zone_features(batch: Batch, constants: Constants, tracked: Tracked) -> dict[str, np.ndarray]:
    """Each is rows x zones, as a difference from the pot's mean; NaN for a zone without a working anode."""
    shares = batch.by_bin(lambda current: current / _middle(current, axis=1), "anode_current")
    usual, steps = _middle(shares), shares.shape[2]
    working = np.ones(shares.shape[:2], bool)
    if (low := ~(shares > LEAST_LOAD)).any():
        odd = np.nonzero(low.any(axis=2))
        gaps = np.isnan(shares[odd])
        working[odd] = (low[odd] == gaps).all(axis=1) & (gaps.mean(axis=1) < 0.5)
    swings = np.subtract(shares, usual, out=shares).clip(-0.15, 0.15, out=shares)
    swings[low] = 0  # gaps; an anode that is truly low does not count anyway
    reserve = np.ascontiguousarray(tracked.reserve[-steps:].T)
    lean = np.exp((reserve.min(axis=1, keepdims=True) - reserve) / constants.width)
    recent = np.arange(steps) >= steps - round(1 / 3 / HOURS)
    weights = {
        "swing with leanness": _slope_weights(lean, 0.5),
        "swing with the reserve": _slope_weights(reserve, 0.05),
        "recent shift": np.broadcast_to(recent / recent.sum(), lean.shape),
    }
    sums = np.stack(list(weights.values()), axis=1, dtype=np.float32) @ swings.swapaxes(1, 2)
    values = np.where(working[:, None], np.hstack([sums, usual.swapaxes(1, 2)]), np.nan)
    middle = _middle(values)
    limit = 5 * _middle(np.abs(values - middle))  # one odd anode is no zone
    zones = zone_means(values.clip(middle - limit, middle + limit), batch.properties)
    zones -= statistics.mean(zones)[..., None]
    return dict(zip([*weights, "share"], zones.swapaxes(0, 1), strict=True))
