"""Samples of one signal for many assets, in the order in which they became known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A key is `asset's number * STRIDE + moment`, so one sorted array and one search serve every asset.
STRIDE = 1 << 34


def keys(asset: np.ndarray | int, moments: np.ndarray | int) -> np.ndarray:
    return np.asarray(np.asarray(asset, np.int64) * STRIDE + moments)


@dataclass(frozen=True)
class Track:
    key: np.ndarray  # of the moment at which each sample became known; sorted, without repeats
    values: np.ndarray  # float32, columns x samples; NaN is a bad sample
    lag: np.ndarray  # seconds from a sample's own time until it was known
    life: np.ndarray  # seconds for which it then stays in force

    @classmethod
    def of(
        cls, key: np.ndarray, values: np.ndarray, lag: np.ndarray | int, life: np.ndarray | int
    ) -> "Track":
        return cls(key, values, np.broadcast_to(lag, key.shape), np.broadcast_to(life, key.shape))

    def __len__(self) -> int:
        return len(self.key)

    @property
    def asset(self) -> np.ndarray:
        return self.key // STRIDE

    @property
    def known(self) -> np.ndarray:
        return self.key % STRIDE

    @property
    def time(self) -> np.ndarray:
        return self.known - self.lag

    def take(self, which: np.ndarray) -> "Track":
        lag, life = (part[which] if part.strides[0] else part[:1].sum() for part in (self.lag, self.life))
        values = self.values.compress(which, 1) if which.dtype == bool else self.values.take(which, 1)
        return Track.of(self.key[which], values, lag, life)

    def between(self, assets: int, start: int, end: int) -> "Track":
        """The samples known from `start` to `end`, both included."""
        first = np.searchsorted(self.key, keys(np.arange(assets), start))
        counts = np.searchsorted(self.key, keys(np.arange(assets), end), side="right") - first
        return self.take(np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))

    def holds(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each key, the place of the last sample known by then, and whether that is still in force."""
        last = np.searchsorted(self.key, at, side="right") - 1
        if not len(self):
            return last, np.zeros(at.shape, bool)
        life = self.life[last] if self.life.strides[0] else self.life[0]
        return last, (last >= 0) & (at <= self.key[last] + life)

    def at(self, at: np.ndarray) -> np.ndarray:
        """The values in force at some keys, NaN where none is: columns x keys."""
        return self.pick(*self.holds(at))

    def pick(self, places: np.ndarray, valid: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.full((len(self.values), *places.shape), np.nan, np.float32)
        picked = self.values.take(places, axis=1, mode="clip")
        if not valid.all():
            picked[:, ~valid] = np.nan
        return picked


def empty(columns: int) -> Track:
    return Track.of(np.empty(0, np.int64), np.empty((columns, 0), np.float32), 0, 0)


def merge(tracks: Sequence[Track]) -> Track:
    """One track of all the samples, in any order. Of two known at the same moment, the later in the list wins."""
    full = [track for track in tracks if len(track)] or tracks[:1]

    def joined(parts: list[np.ndarray]) -> np.ndarray | int:
        constant = not any(part.strides[0] for part in parts) and len({part[0] for part in parts}) == 1
        return int(parts[0][0]) if constant else np.concatenate(parts)

    track = full[0]
    if len(full) > 1:
        key, values = np.concatenate([t.key for t in full]), np.concatenate([t.values for t in full], axis=1)
        track = Track.of(key, values, joined([t.lag for t in full]), joined([t.life for t in full]))
    if (track.key[1:] > track.key[:-1]).all():
        return track
    track = track.take(np.argsort(track.key, kind="stable"))
    last = track.key[1:] > track.key[:-1]
    return track if last.all() else track.take(np.append(last, True))
