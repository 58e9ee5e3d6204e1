"""How much history to read at a time, so that memory stays bounded however long it is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

import numpy as np

from smeltwise.api.declarations import Input
from smeltwise.base.times import DAY
from smeltwise.config.groups import Group
from smeltwise.storage.history.store import History
from smeltwise.windows.batches import BATCH_VALUES, reach_of, span_of
from smeltwise.windows.state import state_spans

CHUNK_VALUES, KEPT_VALUES = 12_000_000, 36_000_000
READ_TOGETHER = 12  # batches with peers, at most
SMALL = 0.2  # of those values, for work that runs beside the service
_share: ContextVar[float] = ContextVar("share", default=1.0)


@contextmanager
def small_chunks() -> Iterator[None]:
    """Inside this block, windows take less memory and more time."""
    outer = _share.set(SMALL)
    try:
        yield
    finally:
        _share.reset(outer)


def look_back(history: History, group: Group, inputs: Sequence[Input]) -> dict[str, int]:
    """The signals that windows and operating states read, and for how many seconds before a moment."""
    spans = state_spans(group)
    for window in inputs:
        span = span_of(window, history.signals[window.signal]) + (0 if window.last else window.step)
        for name in (window.signal, *group.asset_kind.origins(window.signal)):
            spans[name] = max(spans.get(name, 0), span)
    return spans


def chunk_size(
    history: History, group: Group, inputs: Sequence[Input], spans: Mapping[str, int], start: int, end: int
) -> tuple[int, int]:
    """How many assets, and how many seconds of moments between `start` and `end`, to take together."""
    per_second, behind = 0.0, 0.0  # values for one asset: for each second of the chunk, and for looking back
    for window in inputs:
        if not window.last:
            width = len(group.columns(history.signals[window.signal]))
            per_second, behind = per_second + width / window.step, behind + width * window.length
    crowd = 0.0
    for name, span in spans.items():
        if columns := group.columns(history.signals[name]):
            # A sample's key takes the room of two values.
            rate = (len(columns) + 2) * history.rate(columns[0], start - span, end)
            per_second, behind = per_second + rate, behind + rate * span
            if history.signals[name].pace == "fast":
                crowd = max(crowd, history.crowding(columns[0], start, end))
    # Each chunk reads `back` seconds again, so it should be long. But the row groups that are kept for the next
    # chunk hold `crowd` other assets, and must fit too.
    sizes = _share.get() * CHUNK_VALUES, _share.get() * KEPT_VALUES, behind
    room, kept, back = (values / max(per_second, 1e-9) for values in sizes)
    length = max(DAY / 4, back, min(room, kept / (crowd + 1)) - back)
    period = end - start + 1
    length = -(-period // max(1, round(period / length)))
    return max(1, int(room / (length + back))), length


def moment_cuts(
    history: History, group: Group, inputs: Sequence[Input], time: np.ndarray
) -> list[list[slice]]:
    """Parts of rows, given by their ascending moments, each of which fits one batch with all its peers.

    Parts whose windows overlap are listed together, to be read once. Else a large group reads them at every moment.
    """
    sizes = [len(group.columns(history.signals[window.signal])) * window.length for window in inputs]
    shared = sum(size for size, window in zip(sizes, inputs, strict=True) if window.peers)
    _, firsts, counts = np.unique(time, return_index=True, return_counts=True)
    values = np.cumsum(counts * sum(sizes) + len(group.assets) * shared)
    edges = [0, *firsts[1:][np.diff(values // (2 * BATCH_VALUES)) > 0].tolist(), len(time)]
    reach = np.timedelta64(reach_of([window for window in inputs if not window.last], history.signals), "s")
    found: list[list[slice]] = []
    for first, end in pairwise(edges):
        if not found or len(found[-1]) == READ_TOGETHER or time[end - 1] - time[found[-1][0].start] > reach:
            found.append([])
        found[-1].append(slice(first, end))
    return found
