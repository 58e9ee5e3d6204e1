"""The page: anode effects by pot and cause, and what feed boosts changed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from smeltwise import Dataset, Input, Report, Rows, Site, SmeltwiseError, expand_assets
from smeltwise_anode_effect.advisor import AnodeEffect
from smeltwise_anode_effect.report.change import FEWEST_POTS, change
from smeltwise_anode_effect.report.events import events
from smeltwise_anode_effect.settings import EffectsSettings

DAY, LOOK = 86400, 600  # s
MOST_LOOKS = 200_000  # at once, which bounds the memory
RUNNING = (Input("cell_voltage", "1min", "1min"),)


def _days(data: Dataset) -> np.ndarray:
    """For each pot, the time in which it was normal and had a voltage."""
    moments, looks = data.only(data.assets[:1]).schedule(f"{LOOK}s").time, np.zeros(len(data.assets), int)
    # All pots for a short time, as the history's files hold them.
    for some in np.array_split(moments, 1 + len(moments) * len(looks) // MOST_LOOKS):
        rows = Rows(np.repeat(data.assets, len(some)), np.tile(some, len(looks)))
        looks += (data.causes(rows, RUNNING) == "").reshape(len(looks), len(some)).sum(axis=1)
    return looks * LOOK / DAY


def _sums(found: pd.DataFrame, by: str) -> pd.DataFrame:
    counts = {
        "effects": found["event"] == "effect",
        "minutes": found["minutes"].astype(float),
        "warned": found["lead"].notna(),
        "warnings": found["event"] == "warning",
        "boosts": found["event"] == "boost",
    }
    return pd.DataFrame(counts).groupby(found[by], observed=False).sum()


def _gets_boosts(site: Site, pots: pd.DataFrame, control: list[str] | None) -> pd.Series:
    """By a pot's mode, never by its own boosts: the pots that needed one are those in trouble."""
    if control is not None:
        try:
            control = list(expand_assets(control, pots["asset"]))
        except SmeltwiseError as error:
            raise SmeltwiseError(f"reports.effects.control: {error}") from None
        for asset in pots["asset"][pots["asset"].isin(control) & (pots["boosts"] > 0)]:
            raise SmeltwiseError(f"reports.effects.control: pot {asset} had feed boosts in this period")
        alike = [pots["asset"].isin(control)]
    elif setup := site.config.advisors.get(AnodeEffect.name):
        alike = [pots["asset"].isin(setup.advised), pots["asset"].isin(setup.automatic)]
    else:
        alike = []
    return pots["boosts"].groupby([pots["group"], *alike]).transform("sum") > 0


def _changes(data: Dataset, found: pd.DataFrame, pots: pd.DataFrame) -> Iterator[dict[str, float | str]]:
    """For each line with boosts, from a day before the first to a day after the last."""
    for line, own in pots.groupby("group", sort=False):
        mine = found[found["asset"].isin(own["asset"])]
        if len(sent := mine["time"][mine["event"] == "boost"]):
            first, last = int(sent.min()) - DAY, int(sent.max()) + DAY
            days, boosted = (
                _days(data.only(list(own["asset"])).between(first, last)),
                own["gets_boosts"].to_numpy(),
            )
            during = mine[(mine["event"] == "effect") & mine["time"].between(first, last)]
            effects = during["asset"].value_counts().reindex(own["asset"], fill_value=0).to_numpy()
            row: dict[str, float | str] = {"group": str(line)}
            for name, side in (("boosted", boosted), ("control", ~boosted)):
                row |= {
                    f"{name}_pots": side.sum(),
                    f"{name}_days": days[side].sum(),
                    f"{name}_effects": effects[side].sum(),
                }
            yield row | dict(zip(("change", "low", "high"), change(effects, days, boosted), strict=True))


def _verdict(line: pd.Series) -> str:
    if np.isnan(line["change"]):
        return (
            f"{line['group']}: no change can be given. That needs at least {FEWEST_POTS} pots that get boosts, and "
            f"{FEWEST_POTS} in shadow mode with an anode effect among them."
        )
    finding = (
        "fewer anode effects"
        if line["high"] < 0
        else "more anode effects"
        if line["low"] > 0
        else "no clear change"
    )
    return (
        f"{line['group']}: the pots with feed boosts had {finding}: {line['change']:+.0f} % against the pots without "
        f"(90 % interval {line['low']:+.0f} to {line['high']:+.0f} %)."
    )


def build(site: Site, start: int, end: int, settings: EffectsSettings) -> Report:
    setup = site.config.advisors.get(AnodeEffect.name)
    advisor = AnodeEffect(setup.advisor.settings.model_copy(update={"method": "default"}) if setup else None)
    data = site.dataset(advisor, start, end)
    if not (days := _days(data)).any():
        raise SmeltwiseError(
            "this report needs the fast cell_voltage of running pots, and the history has none in this period; "
            "`report pfc` works from daily figures"
        )
    found = events(site, advisor, data)
    pots = _sums(found, "asset").reindex(data.assets, fill_value=0).rename_axis("asset").reset_index()
    pots = pots.assign(
        group=list(map(data.group, data.assets)),
        days=days,
        effects_per_day=lambda p: p["effects"] / p["days"],
    )
    pots["gets_boosts"] = _gets_boosts(site, pots, settings.control)
    changes = pd.DataFrame(_changes(data, found, pots))

    report, total = Report("Anode effects"), pots.sum(numeric_only=True)
    for _, line in changes.iterrows():
        report.text(_verdict(line))
    report.text(
        f"Anode effects: {total['effects']:,.0f} in {total['days']:,.1f} pot-days, or "
        f"{total['effects'] / total['days']:.3f} a pot-day, and {total['minutes']:,.1f} minutes in all. "
        f"Warned of: {total['warned']:,.0f}. Warnings: {total['warnings']:,.0f}. Feed boosts: {total['boosts']:,.0f}."
    )
    report.table("By pot", pots.sort_values(["effects", "boosts"], ascending=False, kind="stable"))
    report.table("By cause", _sums(found, "cause").reset_index())
    both = found.assign(both=list(zip(found["asset"], found["cause"], strict=True)))
    each = _sums(both, "both").reset_index()
    names = pd.DataFrame(list(each.pop("both")), columns=["asset", "cause"])
    report.table("By pot and cause", names.join(each))
    if len(changes):
        report.table("Change, %", changes)
    report.text(
        "Only normal pots on an undisturbed line count, and only as far back as fast samples are kept. An effect is "
        "warned of if ae_predicted was raised 1 to 30 minutes before it, also in shadow mode. A cause is what the "
        "signals pointed to at the time; nobody has checked it at the pot."
    )
    return report
