"""Train on the earlier data, score on the later, and say whether the model has earned its place."""

import time
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from smeltwise.api.advisor import Advisor
from smeltwise.api.dataset import Dataset
from smeltwise.api.reports import Report
from smeltwise.api.scoring import Score
from smeltwise.base.errors import SmeltwiseError
from smeltwise.base.times import local, to_datetime, to_seconds
from smeltwise.config.advisors import AdvisorSetup
from smeltwise.learning.levels import trained_ranges
from smeltwise.learning.outputs import ComputedOutputs
from smeltwise.site import Site
from smeltwise.storage.models import Card, StoredScore, features_of
from smeltwise.storage.packing import pack, unpack


@dataclass(frozen=True)
class Training:
    card: Card
    score: Score | None
    earned: bool  # it beats the baseline and the active model
    verdict: str


def history_span(site: Site, setup: AdvisorSetup) -> tuple[int, int]:
    """The period over which the history holds the advisor's inputs, and all the fast ones that it needs.

    A plant often has years of daily reports and only weeks of fast samples.
    """
    groups = [site.config.groups[name] for name in setup.groups]
    if not groups:
        raise SmeltwiseError(
            f"the config has no group of kind {setup.advisor.kind!r} for {setup.name} to work on"
        )
    assets = [asset for group in groups for asset in group.assets]
    inputs, signals, kind = setup.advisor.inputs, site.config.signals, groups[0].asset_kind

    def span_of(names: set[str]) -> tuple[int, int] | None:
        while more := {source for name in names for source in kind.sources(name, daily=True)} - names:
            names |= more
        return site.history.span(
            assets, [c for g in groups for name in names for c in g.columns(signals[name])]
        )

    if whole := span_of({window.signal for window in inputs}):
        fast = {w.signal for w in inputs if not w.optional and signals[w.signal].pace == "fast"}
        firsts, ends = zip(whole, *(span_of({name}) or whole for name in fast), strict=True)
        return (max(firsts), min(ends)) if max(firsts) < min(ends) else whole
    needed = ", ".join(dict.fromkeys(window.signal for window in setup.advisor.inputs if not window.optional))
    raise SmeltwiseError(
        f"the history has no {needed} for the assets in the config; load it with `smeltwise import`"
    )


def require_rows(data: Dataset) -> None:
    """Fail with the commonest causes if the advisor could speak on no row at all."""
    period = int((data.end - data.start).astype(int))
    spacing = next(
        every for every in (60, 3600, 86400) if period * len(data.assets) / every < 20_000 or every == 86400
    )
    causes = Counter(data.causes(data.schedule(f"{spacing}s")).tolist())
    if causes and "" not in causes:
        shares = (f"{cause} ({100 * count / causes.total():.0f} %)" for cause, count in causes.most_common(3))
        raise SmeltwiseError(f"no row of this period is usable: {'; '.join(shares)}")


def train(site: Site, name: str, start: int, end: int) -> Training:
    """Store a new version with its report. Activating it is left to the caller, who must audit that."""
    setup = site.config.advisor(name)
    if not setup.advisor.learns:
        raise SmeltwiseError(f"{name} does not learn, so it needs no training")
    first, last = history_span(site, setup)
    if max(start, first) >= min(end, last):
        raise SmeltwiseError(
            f"the history runs from {local(first, site.zone)} to {local(last, site.zone)}, outside this period"
        )
    start, end = max(start, first), min(end, last)
    data = site.dataset(name, start, end)
    earlier, later = setup.advisor.split(data)
    try:
        candidate = _fit(setup, earlier)
    except Exception:
        require_rows(data)
        raise
    score = _score(candidate, later)
    earned, verdict = _judge(site, setup, candidate, later, score)
    card = Card(
        advisor=name,
        model_format=candidate.model_format,
        trained_at=to_datetime(int(time.time())),
        origin="simulated" if site.history.is_simulated(start, end) else "real",
        data_from=to_datetime(start),
        data_to=to_datetime(end),
        scored_from=to_datetime(int(to_seconds(later.start))),
        refit=candidate.refit,
        score=StoredScore.of(score) if score else None,
        settings=setup.settings,
        features=features_of(candidate),
        input_ranges=dict(trained_ranges(site, setup, start, end)),
    )
    card = site.models.save(_fit(setup, data) if candidate.refit else candidate, card)
    _report(site, card, score, verdict).save(site.models.path(name, card.version) / "report.html")
    return Training(card, score, earned, verdict)


def _fit(setup: AdvisorSetup, data: Dataset) -> Advisor:
    """The advisor with a new model as it comes back from storage, so that the score is of what will run."""
    types = setup.advisor.model_types
    return setup.with_model(unpack(pack(setup.with_model(None).train(data), types), types))


def _score(advisor: Advisor, data: Dataset) -> Score | None:
    return advisor.score(data, ComputedOutputs(advisor, data))


def _judge(
    site: Site, setup: AdvisorSetup, candidate: Advisor, later: Dataset, score: Score | None
) -> tuple[bool, str]:
    if score is None:
        return False, "It could not be scored on the later data."
    if not score.holds_up():
        return False, f"It does not beat the baseline ({score.baseline_name})."
    passed, also, yet = "It beats the baseline", "", "not"
    if not score.beats(score.baseline):
        passed, also, yet = "It is within chance of the baseline", "beats ", "does not beat"
    try:
        if (version := site.models.active(setup.name)) is None:
            return True, f"{passed}."
        card = site.models.card(setup.name, version)
        active = setup.with_model(site.models.load(setup.advisor, version))
    except SmeltwiseError:
        return True, f"{passed}, and the active model cannot be used."
    unseen = later.between(start=card.seen_to)
    ours: Score | None = score
    theirs: Score | StoredScore | None = _score(active, unseen) if unseen.start < unseen.end else None
    if theirs is not None and unseen.start > later.start:
        ours = _score(candidate, unseen)
    elif (
        theirs is None
        and (
            to_seconds([later.start, later.end]) == [card.scored_from.timestamp(), card.data_to.timestamp()]
        ).all()
    ):
        theirs = card.score
    if ours is None or theirs is None:
        return (
            False,
            f"{passed}, but there is no later data on which to compare it with model {version}.",
        )
    figures = f"{ours.value:.4g} against {theirs.value:.4g}"
    if ours.beats(theirs.value):
        return (
            True,
            f"{passed}, and {also}model {version} on data that neither learnt from ({figures}).",
        )
    return False, f"{passed}, but {yet} model {version} ({figures})."


def _report(site: Site, card: Card, score: Score | None, verdict: str) -> Report:
    start, cut, end = (int(moment.timestamp()) for moment in (card.data_from, card.scored_from, card.data_to))
    report = Report(f"Model {card.version} of {card.advisor}", site.describe(start, end))
    again = " The stored model was then trained again on the whole period." if card.refit else ""
    report.text(
        f"Trained on the data before {local(cut, site.zone)} and scored on the rest.{again} {verdict}"
    )
    if score:
        figures = {
            score.metric: score.value,
            f"baseline: {score.baseline_name}": score.baseline,
            "cases": score.count,
        }
        rows = [*figures.items(), *score.details.items()]
        report.table("Score on the later data", pd.DataFrame(rows, columns=["figure", "value"]))
        report.sections += score.report.sections if score.report else []
    return report
