"""The live source of windows: it works out only the bins that are new since the last run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from smeltwise.api.declarations import Agg
from smeltwise.api.signals import Signal
from smeltwise.app.service.recorder import Recorder
from smeltwise.base.checkpoints import checkpoint
from smeltwise.base.errors import SmeltwiseError
from smeltwise.base.times import DAY, Grid
from smeltwise.storage.history.tracks import STRIDE, Track, merge, reach
from smeltwise.windows.samples import Condition, Samples, StoredSamples, singly

AT_HAND = 660  # seconds that are read from the recorder's memory in one piece; more comes from the history
WARM_UP_VALUES = 4_000_000  # read from the history at once; all advisors do that together at the start


class _WithUnwritten(StoredSamples):
    """Some assets' history, and the recorder's recent samples, which the disk has refused."""

    def __init__(self, recorder: Recorder, first: int, count: int) -> None:
        super().__init__(recorder.history, recorder.group, recorder.group.assets[first : first + count])
        self._recorder, self._first = recorder, first

    def given(self, signal: Signal, start: int, end: int) -> list[Track]:
        stored, recorder = super().given(signal, start, end), self._recorder
        if not recorder.records(signal) or not (recent := recorder.recent(signal, start, end, whole=False)):
            return stored
        shifted = (replace(track, key=track.key - self._first * STRIDE) for track in recent)
        own = [track.between(len(self.assets), 0, end) for track in shifted]
        return [merge(pair) for pair in zip(singly(stored), singly(own), strict=True)]


class LiveSamples(Samples):
    """For one reader, whose moments move forward."""

    def __init__(self, recorder: Recorder) -> None:
        history = recorder.history
        super().__init__(recorder.group, recorder.group.assets, history.signals, history.zone)
        self._recorder = recorder
        self._generation = recorder.generation
        self._bins: dict[tuple[str, int, Agg, int], tuple[int, np.ndarray | None]] = {}
        self._marks: dict[Condition, tuple[int, np.ndarray]] = {}

    def given(self, signal: Signal, start: int, end: int) -> list[Track]:
        if signal.pace != "fast":
            return self._recorder.slow(signal, start, end)
        if self._recorder.records(signal):
            if (tracks := self._recorder.recent(signal, start, end)) is not None:
                return tracks
            if not self._flushed():
                return _WithUnwritten(self._recorder, 0, len(self.assets)).given(signal, start, end)
        return self._recorder.history.tracks(
            self.assets, self.group.columns(signal), start - reach(signal), end
        )

    def watched(self, signal: Signal, start: int, end: int) -> list[tuple[Track, np.ndarray | None]]:
        if self._recorder.records(signal):
            return super().watched(signal, start, end)
        return StoredSamples(self._recorder.history, self.group, self.assets).watched(signal, start, end)

    def bins(self, name: str, grid: Grid, first: int, last: int, agg: Agg) -> np.ndarray | None:
        if self.signals[name].pace != "fast":
            return super().bins(name, grid, first, last, agg)
        self._forget_if_changed()
        count = last - first + 1
        until, old = self._bins.get(key := (name, grid.step, agg, count), (first - 1, None))
        if not first <= until <= last:
            until, old = first - 1, None
        if until < last:
            columns = len(self.group.columns(self.signals[name]))
            parts = [
                (len(samples.assets), Samples.bins(samples, name, grid, until + 1, last, agg))
                for _, samples in self._readers((last - until) * grid.step, columns)
            ]
            if old is not None or any(part is not None for _, part in parts):
                kept = count - (last - until)
                bins = np.full((columns, len(self.assets), count), np.nan, np.float32)
                if old is not None:
                    bins[..., :kept] = old[..., count - kept :]
                for end, (assets, part) in zip(np.cumsum([n for n, _ in parts]), parts, strict=True):
                    if part is not None:
                        bins[:, end - assets : end, kept:] = part
                old = bins
            self._bins[key] = last, old
        return old

    def since(self, condition: Condition, span: int, asset: np.ndarray, moments: np.ndarray) -> np.ndarray:
        if span >= DAY:  # about daily figures, which are at hand and may be corrected
            return super().since(condition, span, asset, moments)
        self._forget_if_changed()
        now = int(moments[0])
        until, latest = self._marks.get(condition, (now + 1, np.empty(0)))
        if not now - span <= until <= now:
            until, latest = now - span, np.full(len(self.assets), -STRIDE)
        for first, samples in self._readers(now - until, 2):
            marks = condition(samples, until, now)
            np.maximum.at(latest, first + marks // STRIDE, marks % STRIDE)
        self._marks[condition] = now, latest
        return np.asarray(now - latest[asset] <= span)

    def _readers(self, span: int, columns: int) -> Iterator[tuple[int, Samples]]:
        """Who reads `span` seconds of samples, each with the number of its first asset."""
        if span <= AT_HAND:
            yield 0, self
            return
        flushed = self._flushed()
        together = max(1, WARM_UP_VALUES // (span * (columns + 6)))
        for first in range(0, len(self.assets), together):
            checkpoint()
            if flushed:
                assets = self.assets[first : first + together]
                yield first, StoredSamples(self._recorder.history, self.group, assets)
            else:
                yield first, _WithUnwritten(self._recorder, first, together)

    def _flushed(self) -> bool:
        """A full disk must not silence the advisors. The maintenance's own flush reports it."""
        try:
            self._recorder.flush()
        except (OSError, SmeltwiseError):
            return False
        return True

    def _forget_if_changed(self) -> None:
        if self._generation != self._recorder.generation:
            self._generation = self._recorder.generation
            self._bins.clear()
            self._marks.clear()
