"""The daily review of one advisor's model. The service runs it in a process of its own, as it calls the plugin."""

from smeltwise.base.times import DAY, seconds
from smeltwise.config.advisors import AdvisorSetup
from smeltwise.learning.findings import Findings
from smeltwise.learning.levels import drifted
from smeltwise.learning.scorecard import LEAST_CASES, live_score
from smeltwise.learning.training import train
from smeltwise.site import Site
from smeltwise.storage.libraries import Misread
from smeltwise.windows.chunks import small_chunks

# All assumed: enough evidence that a healthy model is not doubted by chance.
SCORED_DAYS, LEAST_DAYS, BEHIND = 14, 7, 0.1
LONGEST_TRAINING = 365 * DAY


def review(site: Site, name: str, now: int) -> Findings:
    """Each finding is stored as soon as it is made, so that a failure in a later step does not hide it."""
    setup, findings = site.config.advisor(name), Findings.read(site.data_dir, name)
    if (version := site.models.active(name)) != findings.model or now < findings.since:
        findings = Findings(model=version, since=now, retrained=min(findings.retrained, now))
    findings.time = now
    if version:
        site.close_days()
        findings.inputs = drifted(site, setup, site.models.card(name, version).input_ranges, now)
    findings.write(site.data_dir, name)
    if version and now - findings.since >= LEAST_DAYS * DAY:
        behind = _behind(site, setup, max(findings.since, now - SCORED_DAYS * DAY), now)
        findings.score = findings.score if behind is None else behind
        findings.write(site.data_dir, name)
    if _retraining_due(site, setup, findings, now):
        findings.retrained = now
        findings.write(site.data_dir, name)
        trained = train(site, name, now - LONGEST_TRAINING, now)
        if trained.earned:
            findings.proposed, findings.proposal = trained.card.version, trained.verdict
            findings.write(site.data_dir, name)
    return findings


def _behind(site: Site, setup: AdvisorSetup, start: int, end: int) -> str | None:
    """None where the evidence is too thin to say either way."""
    try:
        with small_chunks():
            score = live_score(site, setup, start, end)
    except Misread:  # the service reports it; the review must go on, as it may train a model that works
        return None
    if score is None or score.count < LEAST_CASES:
        return None
    if score.value == score.baseline or score.holds_up(BEHIND * abs(score.baseline)):
        return ""
    return f"its live {score.metric} is {score.value:.4g}, and that of {score.baseline_name} {score.baseline:.4g}"


def _retraining_due(site: Site, setup: AdvisorSetup, findings: Findings, now: int) -> bool:
    if setup.table.retrain_every is None:
        return False
    newest = [
        site.models.card(setup.name, v).data_to.timestamp() for v in site.models.versions(setup.name)[-1:]
    ]
    return now - max([findings.retrained, *newest]) >= seconds(setup.table.retrain_every)
