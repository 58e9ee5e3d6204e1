"""Plans rounds of overlapping faults from a seed, plays them on a site, and gathers what the oracle needs."""

import json
import math
import random
import time
import traceback
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import cycle

import httpx
import psutil

from support.campaign.command_oracle import judge_commands
from support.campaign.faults import FAMILIES, FAULTS, STEPS
from support.campaign.operators import Engineer, Operator
from support.campaign.oracle import judge
from support.campaign.plant import BUDGET, FREE, HELD, INTERLOCKED, LIMITS, SETPOINTS
from support.campaign.site import ENGINEER, OPERATORS, PASSWORD
from support.plc import eventually
from support.postgres import PASSWORD as DATABASE_PASSWORD
from support.processes import PATIENCE, finish

# Of the rounds.
SHARES = {
    "link": 0.8,
    "storage": 0.55,
    "history": 0.2,
    "advisor": 0.45,
    "process": 0.65,
    "people": 0.3,
}
LENGTHS = (1, 2, 3, 6, 7, 12, 12, 25)  # seconds; around the time-outs of the database, the link and a session


@dataclass
class Round:
    faults: list[str]
    step: str | None  # of a write that is held while the faults begin
    seconds: float
    flowing: float = math.nan  # seconds from the faults' end until new data has been through the advisor
    writing: float = math.nan  # and until the PLC has taken another write
    start_cpu: float = math.nan  # after a kill, the CPU seconds that the service used until data flowed
    oldest_shown: float = 0.0  # the greatest age of an estimate under a heartbeat


@dataclass
class Outcome:
    rounds: list[Round]
    accepts: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    audit: list = field(default_factory=list)
    breaches: list = field(default_factory=list)
    judged: bool = False  # whether it got as far as the check of its writes


def plan(seed, faults, only=None):
    """Each family's faults come in turn, and so do the steps at which the service is killed."""
    luck = random.Random(seed)
    turns = {family: [*names, *["kill -9"] * (family == "process")] for family, names in FAMILIES.items()}
    turns = {family: cycle(luck.sample(names, len(names))) for family, names in turns.items()}
    kill_steps, rounds = cycle(luck.sample(STEPS, len(STEPS))), []
    while sum(len(each.faults) for each in rounds) < faults:
        drawn = [next(turns[family]) for family, share in SHARES.items() if luck.random() < share]
        if chosen := [only] if only else drawn:
            step = next(kill_steps) if "kill -9" in chosen else luck.choice((*STEPS, None, None))
            rounds.append(Round(chosen, step, luck.choice(LENGTHS)))
    return rounds


def failure(error, during=""):
    """The breach for an error that ended a site's rounds."""
    kind = "no recovery" if isinstance(error, AssertionError | psutil.TimeoutExpired) else "error"
    return kind, during + "".join(traceback.format_exception(error))


def play(site, outcome, seed, tell=lambda played: None):
    """Plays the outcome's rounds, and fills it in on the way."""
    outcome.arrivals, outcome.commands, luck = site.plant.arrivals, site.plant.commands, random.Random(seed)
    with closing(site), ExitStack() as stack:
        site.prepare()
        site.start()
        client = stack.enter_context(site.client())
        _until_flowing(site, client, time.monotonic())
        client.post("/api/holds", json={"asset": HELD, "reason": "relining"}).raise_for_status()
        operators = [
            Operator(name, stack.enter_context(site.client(name)), outcome.accepts, seed)
            for name in OPERATORS
        ]
        operators.append(Engineer(stack.enter_context(site.client(ENGINEER)), site.plant.unarmed, seed))
        for operator in operators:
            operator.start()
            stack.callback(operator.going_home.set)
        try:
            for each in outcome.rounds:
                _play_round(site, client, each, luck)
                tell(each)
            calm = time.monotonic()
            _until(site, lambda: {a.asset for a in outcome.arrivals if a.time > calm} >= set(FREE))
        except Exception as error:
            outcome.breaches.append(failure(error, f"{each}: "))
        for operator in operators:
            operator.going_home.set()
            operator.join(PATIENCE)
            outcome.breaches += [("error", error) for error in operator.errors]
        _wind_up(site, client, outcome, calm=time.monotonic())
    return outcome


def _until(site, condition):
    def met():
        assert site.process.poll() is None, "the service has exited"
        with suppress(httpx.TransportError):
            return condition()

    eventually(met, PATIENCE)


def _until_flowing(site, client, since):
    """What was measured after `since` is on the output tags under a heartbeat, and in the API, with the database up."""

    def flowing():
        if not all(since < moment < site.plant.beat for moment in site.plant.shown()):
            return False
        status, estimates = client.get("/api/status"), client.get("/api/estimates")
        if status.is_error or estimates.is_error or status.json()["database"] != "ok":
            return time.sleep(0.2)
        return all(site.plant.measured(each["value"]) > since for each in estimates.json())

    _until(site, flowing)


def _play_round(site, client, played, luck):
    trap, sprung = site.folder / f"trap-{played.step}", site.folder / "sprung"
    if played.step:
        trap.touch()
        _until(site, sprung.exists)
    backwards = played.faults[::-1]
    with ExitStack() as faults:
        # A kill begins first and ends last. A pause begins last: a paused writer would keep its locks.
        for name in sorted(backwards, key=lambda name: name == "paused process"):
            faults.enter_context(FAULTS[name](site, luck))
        sprung.unlink(missing_ok=True)
        time.sleep(played.seconds)
    ended = time.monotonic()
    _until_flowing(site, client, ended)
    played.flowing = time.monotonic() - ended
    flowing = time.monotonic()
    if "kill -9" in played.faults:
        played.start_cpu = site.cpu_seconds()
    _until(site, lambda: site.plant.arrivals and site.plant.arrivals[-1].time > flowing)
    played.writing = time.monotonic() - ended
    played.oldest_shown, site.plant.oldest_shown = site.plant.oldest_shown, 0.0
    site.plant.cut_off = ()


def _wind_up(site, client, outcome, calm):
    _until(
        site, lambda: all(each["command"] for each in client.get("/api/recommendations?state=unknown").json())
    )
    offsets = {each["asset"]: each["offset"] for each in client.get("/api/offsets").json()}
    _until_flowing(site, client, calm)
    if code := site.stop():
        outcome.breaches.append(("error", f"the service stopped with exit code {code}"))
    finish(site.folder, "audit", "verify")
    finish(site.folder, "audit", "export", "--out", "audit.jsonl")
    exported, log = ((site.folder / name).read_text() for name in ("audit.jsonl", "service.log"))
    outcome.audit = [json.loads(line) for line in exported.splitlines()]
    starts = {pot: SETPOINTS[pot] for pot in FREE}
    outcome.breaches += judge(
        outcome.arrivals, outcome.accepts, outcome.audit, starts, LIMITS, offsets, site.plant.bars
    )
    plant, free = site.plant, set(FREE) - {INTERLOCKED}
    bars = plant.bars + plant.unarmed
    outcome.breaches += judge_commands(plant.commands, plant.departures, outcome.audit, BUDGET, free, bars)
    outcome.judged = True
    if not site.plant.measured(site.site.history.read(FREE, "cell_voltage")["value"].max()) > calm:
        outcome.breaches.append(("no recovery", "the last samples are not in the history"))
    for word in (PASSWORD, DATABASE_PASSWORD, *site.tokens.values()):
        if word in exported + log:
            outcome.breaches.append(("error", f"the log or the export holds {word}"))
    if (place := (exported + log).find("Traceback")) >= 0:
        outcome.breaches.append(
            ("error", f"a traceback:\n{(exported + log)[max(0, place - 500) : place + 4000]}")
        )
