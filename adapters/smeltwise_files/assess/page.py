"""Puts the assessment together from the data's quality, the advisors' trials and other plugins' reports."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

import pandas as pd

from smeltwise import Report, Site, SmeltwiseError
from smeltwise.host import HOUR, describe, split_column
from smeltwise_files.assess.advisors import advisors_report, trials
from smeltwise_files.assess.plant import CURRENT, Plant
from smeltwise_files.summary import plural

REPORTS = {
    "potential": "The possible saving",
    "line": "The line's table",
    "pfc": "The PFC account",
}
RESULTS = {"potential": "high", "pfc": "CO2e t"}  # a column of the first table
# The page is sent to people who have not read the manual.
TERMS = (
    "An advisor is a part of Smeltwise that gives estimates, warnings or setpoint steps. "
    'Its baseline is a simple rule, such as "the same as yesterday". '
    "A pot has slack if a lower voltage setpoint would use less energy per tonne. "
    "A 90 % range should contain the true value in nine cases of ten. "
    "PFC means the greenhouse gases CF4 and C2F6."
)


def assessment(plant: Plant, start: int, end: int) -> tuple[Report, dict[str, str]]:
    """The page, and each part's verdict."""
    site = plant.site
    makers: dict[str, Callable[[], Report]] = {
        title: partial(_registered, site, name, start, end) for name, title in REPORTS.items()
    }
    makers["The advisors"] = lambda: advisors_report(list(trials(plant, start, end)))
    makers["The data"] = partial(_data, site, start, end)
    parts = {title: _made(make) for title, make in makers.items()}
    verdicts = {
        title: next((each.text for each in part.sections if each.kind == "text"), "")
        for title, part in parts.items()
    }
    report = Report("Smeltwise assessment", site.describe(start, end))
    report.table("In short", pd.DataFrame(verdicts.items(), columns=["part", "finding"]))
    report.text(TERMS)
    for title, part in parts.items():
        report.include(title, part)
    return report, verdicts


def _made(make: Callable[[], Report]) -> Report:
    try:
        return make()
    except Exception as error:  # one part's fault must not cost the others
        part = Report()
        part.text(f"It cannot be made: {error if isinstance(error, SmeltwiseError) else describe(error)}.")
        return part


def _registered(site: Site, name: str, start: int, end: int) -> Report:
    """Without its own statement of the data, as the page has one for all."""
    if name not in site.config.plugins.reports:
        raise SmeltwiseError(f"no installed plugin gives the report {name}")
    report = site.report(name, start, end)
    first = next((each.content for each in report.sections if each.kind == "table"), None)
    if first is not None and RESULTS.get(name) in first and first[RESULTS[name]].isna().all():
        return Report(sections=report.sections[:1])  # it says what it lacks, and the rest is empty
    report.sections = list(
        takewhile(lambda each: (each.kind, each.text) != ("heading", "Data"), report.sections)
    )
    return report


def _data(site: Site, start: int, end: int) -> Report:
    config, report, found = site.config, Report(), []
    stored = [c for c in site.history.as_given().columns(start, end) if split_column(c)[0] in config.signals]
    # A fast signal that was given once a day, such as the line current, is no day of missing samples.
    sparse = [
        c
        for c in stored
        if site.history.signal(c).pace == "fast" and site.history.rate(c, start, end) < 1 / HOUR
    ]
    for kind in dict.fromkeys(group.kind for group in config.groups.values()):
        # One index stands for its signal, which keeps this quick.
        columns = [
            c
            for c in stored
            if config.signals[split_column(c)[0]].kind == kind and split_column(c)[1] in (None, 1)
        ]
        if columns := [column for column in columns if column not in sparse]:
            found.append((kind, site.quality(columns, start, end, kind)))
    if not found:
        raise SmeltwiseError("the history has no signal of the config's assets in this period")
    words = []
    for kind, quality in found:
        summary, count = quality.summary, sum(len(group.assets) for group in site.groups(start, end, kind))
        shares = summary[["used", "missing", "bad"]].sum()
        good, missing, bad = 100 * shares / (shares.sum() or 1)
        words.append(
            f"{plural(len(summary), 'signal')} of {plural(count, kind)}: {good:.1f} % of the values are good, "
            f"{missing:.1f} % missing and {bad:.1f} % bad."
        )
    if unlisted := set(site.history.assets()) - config.group_of.keys():
        words.append(f"Left out, as they are in no group of the config: {', '.join(sorted(unlisted)[:10])}.")
    for group in config.groups.values():
        has_one = CURRENT in (each.name for each in group.asset_kind.properties)
        if has_one and not group.properties.get(CURRENT) and not {"line_current", "mean_current"} & {*stored}:
            words.append(f"Efficiency and energy need the line current of {group.name}: give --current.")
    report.text(" ".join(words))
    for _, quality in found:
        quality.add_to(part := Report())
        report.sections += part.sections[2:]
    return report
