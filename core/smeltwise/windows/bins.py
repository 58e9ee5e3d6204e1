"""From samples to bins."""

import numpy as np

from smeltwise.api.batch import runs_of
from smeltwise.api.declarations import Agg
from smeltwise.storage.history.tracks import STRIDE, Track, keys


def resample(track: Track, assets: int, edges: np.ndarray, agg: Agg) -> np.ndarray:
    """Columns x assets x bins. A bin holds the samples known after one edge, up to and including the next."""
    at = keys(np.arange(assets)[:, None], edges)
    last, in_force = track.holds(at)
    counts = np.diff(last)
    if agg == "last" or not len(track):
        held = track.pick(last[:, 1:], in_force[:, 1:] | (counts > 0))
        return np.zeros_like(held) if agg == "sum" else held

    starts = last.ravel() + 1
    inside = starts[: np.searchsorted(starts, len(track))]  # the bins after the last sample are empty

    def reduce(operation: np.ufunc, values: np.ndarray, neutral: float, dtype: type) -> np.ndarray:
        reduced: np.ndarray = np.empty((len(values), len(starts)), dtype)
        reduced[:, : len(inside)] = operation.reduceat(values, inside, axis=1, dtype=dtype)
        reduced[:, len(inside) :] = neutral
        return np.where(counts > 0, reduced.reshape(len(values), *last.shape)[..., :-1], neutral)

    if agg in ("min", "max"):
        result = reduce(np.fmin if agg == "min" else np.fmax, track.values, np.nan, np.float32)
    else:
        result, good, squares = np.zeros((3, len(track.values), *counts.shape))
        for column, values in enumerate(track.values[:, None]):  # one at a time, to stay in the cache
            good[column] = counts
            if (bad := np.isnan(values)).any():
                values = np.where(bad, np.float32(0), values)
                good[column] -= reduce(np.add, bad, 0, np.int32)[0]
            result[column] = reduce(np.add, values, 0, np.float64)[0]
            if agg == "std":
                squares[column] = reduce(np.add, np.square(values, dtype=np.float64), 0, np.float64)[0]
        if agg == "sum":
            return result.astype(np.float32)
        result /= np.where(good > 0, good, np.nan)
        if agg == "std":
            return np.sqrt((squares / np.where(good > 1, good, np.nan) - result**2).clip(0)).astype(
                np.float32
            )
    result = result.astype(np.float32)
    if not counts.all():
        result = np.where(counts > 0, result, track.pick(last[:, 1:], in_force[:, 1:]))
    return result


def last_samples(track: Track, at: np.ndarray, count: int, span: int) -> tuple[np.ndarray, np.ndarray]:
    """The last `count` samples known within `span` of each key: values (columns x keys x count) and their times."""
    after, oldest = (
        np.searchsorted(track.key, at, side="right"),
        np.searchsorted(track.key, at - min(span, STRIDE // 4)),
    )
    first, which = runs_of(after, oldest)
    places = after[first, None] + np.arange(-count, 0)
    valid, times = places >= oldest[first, None], np.full(places.shape, np.datetime64("NaT", "s"))
    times[valid] = (track.key[places[valid]] % STRIDE - track.lag[places[valid]]).view("datetime64[s]")
    values = track.pick(places, valid)
    return (values, times) if which is None else (values.take(which, axis=1), times.take(which, axis=0))
