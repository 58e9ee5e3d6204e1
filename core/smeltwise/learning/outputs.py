"""Outputs to be judged: worked out from a model, or looked up in what was said live."""

from functools import partial

import numpy as np

from smeltwise.api.advisor import Advisor
from smeltwise.api.batch import Value, gather, runs_of
from smeltwise.api.dataset import Dataset, Rows
from smeltwise.api.declarations import Output
from smeltwise.api.signals import column
from smeltwise.base.times import seconds, to_seconds
from smeltwise.storage.history.store import History
from smeltwise.storage.history.tracks import keys, reach
from smeltwise.windows.run import advise, shape_of
from smeltwise.windows.series import VALUES_AT_ONCE


def _shape(output: Output, data: Dataset, rows: Rows) -> tuple[int, ...]:
    return max(
        (shape_of(output, len(rows), data.properties(asset)) for asset in data.assets), default=(len(rows),)
    )


class ComputedOutputs:
    def __init__(self, advisor: Advisor, data: Dataset) -> None:
        self._advisor, self._data = advisor, data

    def at(self, rows: Rows) -> dict[str, Value]:
        found = list(self._data.map(partial(advise, self._advisor), rows))
        return {
            output.name: gather(
                [(places, said[output.name]) for places, said in found], _shape(output, self._data, rows)
            )
            for output in self._advisor.outputs
        }


class RecordedOutputs:
    def __init__(self, advisor: Advisor, data: Dataset, estimates: History) -> None:
        self._advisor, self._data, self._estimates = advisor, data, estimates

    def at(self, rows: Rows) -> dict[str, Value]:
        return {output.name: self.output(output, rows) for output in self._advisor.outputs}

    def output(self, output: Output, rows: Rows) -> Value:
        shape = _shape(output, self._data, rows)
        value, low, high = (self._read(output.name + end, rows, shape) for end in ("", ".low", ".high"))
        return Value(value, low, high) if np.isfinite(low).any() else Value(value)

    def _read(self, name: str, rows: Rows, shape: tuple[int, ...]) -> np.ndarray:
        columns = [column(name, index + 1) for index in range(shape[1])] if len(shape) > 1 else [name]
        values = np.full((len(rows), len(columns)), np.nan)
        if not values.size:
            return values.reshape(shape)
        first, run = runs_of(rows.assets)
        assets, number = np.unique(rows.assets[first], return_inverse=True)
        number, time = number if run is None else number[run], to_seconds(rows.time)
        back = reach(self._estimates.signal(name))
        each = (len(columns) + 2) * (np.ptp(time) + back + 1) / seconds(self._advisor.every)
        together = max(
            1, int(VALUES_AT_ONCE / each)
        )  # assets: a file holds them all, and is unpacked once for these
        for low in range(0, len(assets), together):
            places = np.flatnonzero((number >= low) & (number < low + together))
            period = int(time[places].min()) - back, int(time[places].max())
            tracks = self._estimates.tracks(assets[low : low + together].tolist(), columns, *period)
            at = keys(number[places] - low, time[places])
            values[places] = np.concatenate([track.at(at) for track in tracks]).T
        return values.reshape(shape)
