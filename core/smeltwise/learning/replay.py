"""Runs history through the service's own windows, advisor and alarm delays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from smeltwise.api.advisor import Advisor
from smeltwise.api.alarm_delays import AlarmDelays
from smeltwise.api.batch import Value
from smeltwise.api.dataset import Dataset
from smeltwise.api.declarations import Alarm, Command, Output
from smeltwise.api.signals import column
from smeltwise.base.times import DAY, HOUR, Grid, seconds
from smeltwise.learning.training import history_span
from smeltwise.site import Site
from smeltwise.windows.batches import reach_of
from smeltwise.windows.run import advise, shape_of

if TYPE_CHECKING:
    import pandas as pd

NUMBERS, TEXTS = ("value", "low", "high", "gain"), ("reason", "gain_unit")
_FIELDS = dict.fromkeys(("value", "low", "high", "reason", "gain", "gain_unit"), pa.float32())
_FIELDS |= dict.fromkeys(TEXTS, pa.dictionary(pa.int32(), pa.string()))
BLOCK_CELLS = 5_000_000
BLOCK_DAYS = 500  # of one asset, for a fast advisor; that is about ten seconds of work
SHORTEST_BLOCK = 4 * HOUR  # each reads its windows' past again


@dataclass(frozen=True)
class Replay:
    """One advisor over one period. Its blocks can be worked out in any order, and in other processes."""

    advisor: Advisor
    data: Dataset
    columns: Mapping[str, Output]  # the output that each column belongs to
    moments: range  # their numbers on the advisor's grid

    @classmethod
    def of(cls, site: Site, name: str, start: int, end: int, version: str | None = None) -> "Replay":
        setup = site.config.advisor(name)
        version = version or site.models.version_for(setup.advisor)
        advisor = setup.with_model(site.models.load(setup.advisor, version) if version else None)
        first, last = history_span(site, setup)
        data = site.dataset(name, start, end)
        # Windows still hold samples for a while after the last one.
        last += reach_of(advisor.inputs, site.config.signals) + 7 * DAY
        columns: dict[str, Output] = {}
        for output in setup.outputs:
            _, *indices = max(shape_of(output, 0, site.config.groups[g].properties) for g in setup.groups)
            names = [column(output.name, i + 1) for i in range(*indices)] if indices else [output.name]
            columns |= dict.fromkeys(names, output)
        period = np.array([max(start, first), min(int(data.end.astype(int)), last)])
        return cls(advisor, data, columns, range(*Grid(setup.period, site.zone).index(period - 1) + 1))

    def blocks(self) -> list[range]:
        assets, period = max(1, len(self.data.assets)), seconds(self.advisor.every)
        size = min(
            BLOCK_CELLS // max(1, assets * len(self.columns)), max(BLOCK_DAYS * DAY // assets // period, 1000)
        )
        size = max(1, size, SHORTEST_BLOCK // period)
        return [self.moments[low : low + size] for low in range(0, len(self.moments), size)]

    def cells(self, block: range) -> pa.Table:
        """All that the advisor says in one block. An alarm is still its raw condition."""
        moments, owners = self._times(block), [output.name for output in self.columns.values()]
        data = self.data.between(moments[0], moments[-1] + 1)
        rows = data.schedule()
        cells = _Cells(len(rows) * len(owners))

        def add(places: np.ndarray, said: Mapping[str, Value], names: Iterable[str]) -> None:
            asset, moment = np.divmod(places, len(moments))
            first = (moment * len(data.assets) + asset) * len(owners)
            for name in names:
                value = said[name]
                if isinstance(self.columns.get(name), Alarm):
                    value = Value(value.value, reason=value.reason)
                cells.put(first + owners.index(name), value)

        commands = [name for name, output in self.columns.items() if isinstance(output, Command)]
        asked = np.zeros(len(rows), bool)
        for places, said in data.map(partial(advise, self.advisor), rows):
            add(places, said, dict.fromkeys(owners))
            for name in commands:
                asked[places] |= said[name].value > 0
        if any(window.peers == "commands" for window in self.advisor.inputs):
            # The rest of the group may hold a request back. This answer takes the place of the first.
            places = np.flatnonzero(asked)
            for batch in data.batches(rows[places], self.advisor.inputs):
                add(places[batch.index], advise(self.advisor, batch), commands)
        return cells.table()

    def rows(self, cells: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """From every block's cells, in order, to rows. An alarm keeps only those where it is raised or clears."""
        assets, names = (pa.array(list(texts), pa.string()) for texts in (self.data.assets, self.columns))
        delays = {
            number: AlarmDelays(output, len(assets), seconds(self.advisor.every))
            for number, output in enumerate(self.columns.values())
            if isinstance(output, Alarm)
        }
        for block, table in zip(self.blocks(), cells, strict=True):
            moments = self._times(block)
            value = table["value"].to_numpy().reshape(len(moments), len(assets), len(names)).copy()
            for number, delay in delays.items():
                raw = np.ascontiguousarray(value[..., number])
                value[..., number] = np.where(delay.changes(moments, raw), raw != 0, np.float32(np.nan))
            kept = np.flatnonzero(np.isfinite(value)).astype(np.int32)
            said = {name: table[name].chunk(0).take(kept) for name in table.column_names if name != "value"}
            said["value"] = pa.array(value.take(kept))
            row = kept // len(names)
            moment = row // len(assets)
            coded, times = pa.DictionaryArray.from_arrays, pa.array(1000 * moments, pa.timestamp("ms", "UTC"))
            yield pa.table(
                {
                    "time": coded(moment, times),
                    "asset": coded(row - moment * len(assets), assets),
                    "name": coded(kept - row * len(names), names),
                }
                | {name: said.get(name) or pa.nulls(len(kept), kind) for name, kind in _FIELDS.items()}
            )

    def _times(self, block: range) -> np.ndarray:
        return Grid(seconds(self.advisor.every), self.data.zone).point(np.arange(block.start, block.stop))


class _Cells:
    """A cell is one column of one asset at one moment. In a block they lie by moment, then asset, then column."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._fields = {"value": np.full(count, np.nan, np.float32)}  # the others once they are given
        self._texts: dict[str, int] = {"": 0}  # each one's code

    def put(self, first: np.ndarray, said: Value) -> None:
        """It replaces what the cells held. `first` is the cell of each row's first index."""
        cells = first[:, None] + np.arange(said.value.size // max(len(first), 1))
        given = {name: getattr(said, name) for name in NUMBERS}
        if said.reason is not None:
            texts = np.asarray(said.reason)
            given["reason"] = codes = np.zeros(texts.shape, np.int32)
            told = texts != ""
            codes[told] = list(map(self._code, texts[told].tolist()))
        if said.gain is not None:
            given["gain_unit"] = self._code(said.gain_unit) * ~np.isnan(said.gain)
        for name in _FIELDS:
            part, nothing = given.get(name), np.int32(0) if name in TEXTS else np.float32(np.nan)
            if part is not None and name not in self._fields:
                self._fields[name] = np.full(self._count, nothing)
            if name in self._fields:
                self._fields[name][cells] = nothing if part is None else part.reshape(len(first), -1)

    def table(self) -> pa.Table:
        """A row for each cell. Where nothing was said, `value` is NaN."""
        texts, columns = pa.array(list(self._texts)), {}
        for name, field in self._fields.items():
            if name in TEXTS:
                columns[name] = pa.DictionaryArray.from_arrays(field, texts, mask=field == 0, safe=False)
            else:
                columns[name] = pa.array(field, from_pandas=name != "value")
        return pa.table(columns)

    def _code(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))


def replay(
    site: Site, name: str, start: int, end: int, version: str | None = None
) -> "Iterator[pd.DataFrame]":
    """What the advisor would have said, in blocks sorted by time. Nothing to say is no row."""
    whole = Replay.of(site, name, start, end, version)
    for rows in whole.rows(map(whole.cells, whole.blocks())):
        yield rows.set_column(0, "time", rows["time"].cast(pa.timestamp("s", "UTC"))).to_pandas()
