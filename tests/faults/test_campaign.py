"""A short campaign against `smeltwise run`, and the oracle against records that are wrong on purpose."""

import subprocess
import sys
import threading

import psutil
import pytest

from support.campaign.command_oracle import Budget, Departure, judge_commands
from support.campaign.faults import FAULTS, STEPS
from support.campaign.locks import TABLE, locked_postgres, locked_sqlite
from support.campaign.oracle import Accept, Arrival, Bar, Limits, judge
from support.campaign.rounds import Outcome, Round, plan, play
from support.campaign.side_by_side import side_by_side
from support.campaign.site import TestedSite as SiteUnderTest
from support.plc import eventually
from support.postgres import postgres


def test_no_fault_makes_a_wrong_write_and_data_comes_back(tmp_path):
    rounds = [
        Round(["restart, namespaces reordered", "torn history file", "clock ahead"], "checked", 2),
        Round(["cut link", "full disk", "plugin dies"], "answered", 3),
        Round(["racing hold"], "checked", 1),
        Round(["lost database", "damaged model", "kill -9"], "received", 1),
        Round(["stalled link", "locked database", "clock back"], "intended", 2),
    ]
    outcome = play(SiteUnderTest(tmp_path), Outcome(rounds), seed=0)
    assert outcome.breaches == [] and outcome.judged
    assert len(outcome.arrivals) >= 8 and outcome.commands
    causes = [record["detail"].get("cause") for record in outcome.audit]
    assert "the service stopped during the write" in causes
    assert "clock_jump" in [record["type"] for record in outcome.audit]


def test_a_site_that_raises_or_stalls_fails_with_its_cause():
    released = threading.Event()

    def make_site(number):
        if number == 0:
            released.wait()
        raise OSError("no disk")

    ended = dict(side_by_side(make_site, [[], []], seed=0, stall=1))
    released.set()
    (stalled, where), (error, cause) = ended[0].breaches[0], ended[1].breaches[0]
    assert (stalled, error) == ("stalled", "error") and not ended[0].judged
    assert "released.wait()" in where and "OSError: no disk" in cause


HOLDERS = {
    "sqlite": ("sqlite3", ["PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"]),
    "postgres": ("psycopg", [f"CREATE TABLE {TABLE} (); COMMIT", f"BEGIN; TABLE {TABLE}"]),
}


@pytest.mark.parametrize(("kind", "locked"), [("sqlite", locked_sqlite), ("postgres", locked_postgres)])
def test_a_lock_that_cannot_be_had_counts_only_if_the_paused_service_has_it(tmp_path, kind, locked):
    at = postgres().new_database() if kind == "postgres" else str(tmp_path / "a.db")

    def python(code):
        command = [sys.executable, "-uc", f"at = {at!r}; {code}; print(); input()"]
        return psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    driver, statements = HOLDERS[kind]
    holding = f"import {driver}; link = {driver}.connect(at); all(map(link.execute, {statements}))"
    with python(holding) as holder, python("pass") as other:
        try:
            holder.stdout.readline()
            other.suspend()
            for wrong in (holder, other):  # one is not paused, and one has no lock
                with pytest.raises(AssertionError), locked(at, wrong, 0.1):
                    pass
            holder.suspend()
            eventually(lambda: holder.status() == psutil.STATUS_STOPPED)
            with locked(at, holder, 0.1):
                pass
        finally:
            holder.kill()
            other.kill()


def test_the_long_plan_has_every_fault_and_a_kill_at_every_step():
    rounds = plan(seed=1, faults=300)
    assert {fault for each in rounds for fault in each.faults} == set(FAULTS)
    assert {each.step for each in rounds if "kill -9" in each.faults} == set(STEPS)
    assert [each.faults for each in rounds] == [each.faults for each in plan(seed=1, faults=300)]


WRITE = Arrival(time=101, session_began=0, asset="101", value=4.02, own_namespace=True, taken=True)
ACCEPT = Accept("olga", 7, "101", 4.02, sent=100, answered=102, state="applied")
STORY = [
    {"recommendation": "7", "type": type, "result": result, "actor": "olga", "asset": "101"}
    | {"detail": {"value": 4.02}}
    for type, result in (("accepted", "accepted"), ("intent", "accepted"), ("outcome", "applied"))
]
LIMITS = Limits(low=3.9, high=4.2, step=0.02, drift=0.06, interval=5)
SOUND = {
    "arrivals": [WRITE],
    "accepts": [ACCEPT],
    "audit": STORY,
    "starts": {"101": 4.0, "102": 4.1},
    "limits": LIMITS,
    "offsets": {"101": 0.02},
}


def test_the_oracle_passes_a_sound_write():
    assert judge(**SOUND) == []
    assert judge(**SOUND, bars=[Bar("under a hold", 100.5, 200, named=(7,))]) == []


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("unaccepted", {"accepts": []}),
        ("unaccepted", {"accepts": [ACCEPT._replace(state="refused")]}),
        ("unaccepted", {"arrivals": [WRITE._replace(time=99)]}),
        ("unaccepted", {"starts": {}}),
        ("barred", {"bars": [Bar("under a hold", 100.5, 200)]}),
        ("repeated", {"arrivals": [WRITE, WRITE]}),
        ("wrong tag", {"arrivals": [WRITE._replace(asset="102")]}),
        ("wrong tag", {"arrivals": [WRITE._replace(own_namespace=False)]}),
        (
            "after an outage",
            {
                "arrivals": [WRITE._replace(time=110, session_began=109)],
                "accepts": [ACCEPT._replace(state=None)],
            },
        ),
        ("out of limits", {"limits": LIMITS._replace(high=4.01)}),
        ("out of limits", {"limits": LIMITS._replace(step=0.01)}),
        ("out of limits", {"limits": LIMITS._replace(drift=0.01)}),
        ("out of limits", {"arrivals": [WRITE, WRITE._replace(time=102)]}),
        ("audit", {"audit": []}),
        ("audit", {"audit": STORY[::2]}),
        ("audit", {"audit": STORY[:2]}),
        ("audit", {"arrivals": [], "offsets": {}}),
        ("audit", {"offsets": {"101": 0.04}}),
    ],
)
def test_the_oracle_finds_each_kind_of_breach(kind, wrong):
    assert kind in [found for found, _ in judge(**SOUND | wrong)]


LEFT = Departure(time=100, id=7, asset="101", time_left=3)
COMMANDED = {
    "arrivals": [(100.1, "101")],
    "departures": [LEFT],
    "audit": [
        r | {"category": "write", "actor": "auto:boost", "detail": {"command": "boost"}} for r in STORY[1:]
    ],
    "budget": Budget(interval=6, per_day=2, at_once=1),
    "free": {"101", "102"},
    "bars": [],
}


@pytest.mark.parametrize(
    ("kinds", "wrong"),
    [
        (set(), {}),
        ({"repeated"}, {"arrivals": [(100.1, "101"), (120, "101")]}),
        ({"repeated"}, {"departures": [LEFT, LEFT._replace(time=200)]}),
        ({"late"}, {"departures": [LEFT._replace(time_left=-1)]}),
        ({"unaccepted"}, {"free": set()}),
        ({"out of limits"}, {"budget": Budget(6, 0, 1)}),
        ({"out of limits", "audit"}, {"departures": [LEFT, Departure(101, 8, "102", 3)]}),
        ({"barred"}, {"bars": [Bar("while it was not armed", 99, 101)]}),
        ({"audit"}, {"audit": []}),
        ({"audit"}, {"arrivals": [], "departures": []}),
    ],
)
def test_the_oracle_finds_each_kind_of_wrong_command(kinds, wrong):
    assert {kind for kind, _ in judge_commands(**COMMANDED | wrong)} == kinds
