"""A report's statement of its data: how much was used, what was left out and why, and the imports behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from smeltwise.base.times import local

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from smeltwise.api.reports import Report

NOT_NEEDED = "not needed"


@dataclass(frozen=True)
class Import:
    id: int
    time: int  # when it was made
    actor: str
    files: Mapping[str, str]  # each name with its SHA-256; empty if the import did not record them
    first: int  # the times of its first and last sample
    last: int
    assets: Sequence[str]
    columns: Sequence[str]


@dataclass
class DataQuality:
    """From `Site.quality`. Amounts are in asset-days."""

    expected: dict[str, float]  # for each signal, what a period without gaps would have
    # asset, group, day, signal, status (missing, bad or not needed), cause, share (of the day), value, substitute
    left_out: "pd.DataFrame"
    imports: Sequence[Import]
    zone: ZoneInfo
    made_with: str  # the words for the version and the config

    @staticmethod
    def join(parts: Sequence["DataQuality"]) -> "DataQuality":
        """Of the same signals, in periods that share no day."""
        import pandas as pd

        return replace(
            parts[0],
            expected={name: sum(part.expected[name] for part in parts) for name in parts[0].expected},
            left_out=pd.concat([part.left_out for part in parts], ignore_index=True),
            imports=list({each.id: each for part in parts for each in part.imports}.values()),
        )

    @property
    def summary(self) -> "pd.DataFrame":
        """`signal`, `used`, `missing`, `bad`, and how much of the last two was `substituted`."""
        import pandas as pd

        rows = []
        for signal, whole in self.expected.items():
            gaps = self.left_out[self.left_out["signal"] == signal]
            missing, bad = (gaps["share"][gaps["status"] == status].sum() for status in ("missing", "bad"))
            filled = gaps["share"][gaps["substitute"] != ""].sum()
            rows.append((signal, max(whole - missing - bad, 0), missing, bad, filled))
        return pd.DataFrame(rows, columns=["signal", "used", "missing", "bad", "substituted"]).round(3)

    def substitute(self, rows: "pd.DataFrame", signal: str, how: str) -> None:
        """Mark a signal's gaps on these rows (with `asset` and `day`) as filled, by any `stand_in` of theirs."""
        gaps = self.left_out
        chosen = self._on(rows) & (gaps["signal"] == signal) & (gaps["status"] != NOT_NEEDED)
        gaps.loc[chosen, "substitute"] = how
        if "stand_in" in rows:
            day = gaps[chosen].set_index(["asset", "day"])["share"]
            part = day / day.groupby(["asset", "day"]).transform("sum")  # a day's gap may have several causes
            amounts = rows.set_index(["asset", "day"])["stand_in"].reindex(day.index)
            gaps.loc[chosen, "stand_in"] = amounts.to_numpy() * part.to_numpy()

    def not_needed(self, rows: "pd.DataFrame", why: str) -> None:
        """What is missing on these rows is no gap, such as the days of a stopped pot."""
        gaps = self.left_out
        chosen = self._on(rows) & (gaps["status"] == "missing")
        for signal, share in gaps[chosen].groupby("signal")["share"].sum().items():
            self.expected[str(signal)] -= share
        gaps.loc[chosen, ["status", "cause"]] = NOT_NEEDED, why

    def _on(self, rows: "pd.DataFrame") -> "np.ndarray":
        return self.left_out.set_index(["asset", "day"]).index.isin(rows.set_index(["asset", "day"]).index)

    def stretches(self) -> "pd.DataFrame":
        """`left_out` with days in a row joined, and the bad before the missing."""
        same = ["status", "signal", "asset", "cause", "substitute"]
        gaps = self.left_out.sort_values([*same, "day"])
        run = (gaps.groupby(same)["day"].diff().dt.days != 1).cumsum()
        joined = gaps.groupby(run).agg(
            **{name: (name, "first") for name in ("asset", "signal")},
            **{"from": ("day", "min"), "to": ("day", "max"), "days": ("share", "sum")},
            **{name: (name, "first") for name in ("status", "cause", "value", "substitute")},
        )
        if "stand_in" in gaps:
            joined["substituted in all"] = gaps.groupby(run)["stand_in"].sum(min_count=1)
        dates = {name: joined[name].dt.strftime("%Y-%m-%d") for name in ("from", "to")}
        return joined.assign(**dates, days=joined["days"].round(3)).reset_index(drop=True)

    def add_to(self, report: "Report") -> None:
        import pandas as pd

        summary, whole = self.summary, sum(self.expected.values()) or 1
        used, missing, bad, filled = (100 * summary[name].sum() / whole for name in summary.columns[1:])
        report.heading("Data")
        report.text(
            f"Of the data that this report reads, {used:.1f} % was used, {missing:.1f} % was missing and "
            f"{bad:.1f} % was bad. Substitutes stand for {filled:.1f} %."
        )
        report.table("Data used, in asset-days", summary)
        if len(self.left_out):
            report.table("Left out", self.stretches())
        report.text(self.made_with)
        rows = [
            (each.id, local(each.time, self.zone), each.actor, name, digest)
            for each in self.imports
            for name, digest in (each.files or {"not recorded": ""}).items()
        ]
        if rows:
            report.table("Imports", pd.DataFrame(rows, columns=["import", "made", "by", "file", "SHA-256"]))
