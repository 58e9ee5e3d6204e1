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
    empty = np.flatnonzero(np.diff(starts) == 0)

    def reduce(operation: np.ufunc, values: np.ndarray, neutral: float, dtype: type) -> np.ndarray:
        reduced: np.ndarray = np.empty(len(starts), dtype)
        operation.reduceat(values, inside, dtype=dtype, out=reduced[: len(inside)])
        reduced[len(inside) :] = reduced[empty] = neutral
        return reduced.reshape(last.shape)[:, :-1]

    result, all_good = (
        np.empty((len(track.values), *counts.shape), np.float32),
        np.where(counts, counts, np.nan),
    )
    for values, out in zip(track.values, result, strict=True):  # one at a time, to stay in the cache
        if agg in ("min", "max"):
            out[:] = reduce(np.fmin if agg == "min" else np.fmax, values, np.nan, np.float32)
            continue
        good = all_good
        if (bad := np.isnan(values)).any():
            values, good = np.where(bad, np.float32(0), values), good - reduce(np.add, bad, 0, np.int32)
            good[good == 0] = np.nan
        total = reduce(np.add, values, 0, np.float64)
        if agg == "std":
            squares = reduce(np.add, np.square(values, dtype=np.float64), 0, np.float64)
            out[:] = np.sqrt((squares / np.where(good > 1, good, np.nan) - (total / good) ** 2).clip(0))
        else:
            out[:] = total if agg == "sum" else total / good
    if agg in ("mean", "min", "max") and (idle := counts == 0).any():
        result[:, idle] = track.pick(last[:, 1:][idle], in_force[:, 1:][idle])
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
