"""Injects seeded faults into running services while people accept and automation acts, and judges every write.

python benchmarks/fault_campaign.py [--faults 300] [--sites 4] [--seed 1] [--only FAULT] [--keep DIR]
"""

import argparse
import logging
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import structlog

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.campaign.faults import FAULTS, STEPS
from support.campaign.rounds import plan
from support.campaign.side_by_side import side_by_side
from support.campaign.site import TestedSite
from support.postgres import postgres

TARGET = 30  # seconds from a fault's end until data flows
KINDS = (
    "unaccepted",
    "repeated",
    "out of limits",
    "after an outage",
    "wrong tag",
    "barred",
    "late",
    "audit",
    "no recovery",
    "stalled",
    "error",
)


def tell(played):
    what = " + ".join(played.faults)
    times = (
        f"data {played.flowing:4.1f} s, write {played.writing:4.1f} s, oldest {played.oldest_shown:4.1f} s"
    )
    print(
        f"{times}, load {os.getloadavg()[0]:4.1f}: {what}, {played.seconds} s, at {played.step}", flush=True
    )


def make_site(folder, number):
    site = TestedSite(folder / f"site{number}", postgres() if number == 1 else None, own_disk=True)
    disk = "a tmpfs" if site.mounted else "a limit on file size"
    print(f"Site {number}: {'PostgreSQL' if site.postgres else 'SQLite'}; its full disk is {disk}")
    return site


def tell_site(number, outcome):
    done = sum(each.writing >= 0 for each in outcome.rounds)
    writes = f"{len(outcome.arrivals)} writes and {len(outcome.commands)} commands"
    print(
        f"Site {number} {'FAILED' if outcome.breaches else 'ended'}: {done} of {len(outcome.rounds)} rounds; "
        f"{writes}, {'all' if outcome.judged else 'NOT'} checked; {len(outcome.breaches)} breaches"
    )
    for kind, words in outcome.breaches:
        print(f"Site {number}, {kind}: {words}")
    sys.stdout.flush()


def report(outcomes):
    rounds = [each for outcome in outcomes for each in outcome.rounds if each.writing >= 0]
    print(f"\n{'Fault':32}{'Count':>6}{'Median s':>10}{'Worst s':>9}")
    for name in FAULTS:
        if times := [each.flowing for each in rounds if name in each.faults]:
            print(f"{name:32}{len(times):6}{statistics.median(times):10.1f}{max(times):9.1f}")
    kills = Counter(each.step for each in rounds if "kill -9" in each.faults)
    answers = Counter(accept.state or "no answer" for outcome in outcomes for accept in outcome.accepts)
    breaches = [breach for outcome in outcomes for breach in outcome.breaches]
    slow = [each for each in rounds if each.flowing > TARGET]
    print(f"\nFaults: {sum(len(each.faults) for each in rounds)}, in {len(rounds)} rounds")
    print("Kills by step:", ", ".join(f"{step} {kills[step]}" for step in STEPS))
    print("Accepts:", ", ".join(f"{count} {state}" for state, count in answers.most_common()))
    print("Writes at the PLC:", sum(len(outcome.arrivals) for outcome in outcomes))
    print("Automatic commands at the PLC:", sum(len(outcome.commands) for outcome in outcomes))
    print("Audit records, verified:", sum(len(outcome.audit) for outcome in outcomes))
    print("Breaches:", ", ".join(f"{kind} {sum(k == kind for k, _ in breaches)}" for kind in KINDS))
    failed, unchecked = (
        sum(bool(each.breaches) for each in outcomes),
        sum(not each.judged for each in outcomes),
    )
    print(f"Sites: {len(outcomes)}, of which {failed} failed and {unchecked} were not checked")
    if not rounds:
        return False
    for what, times in (
        ("Data", [r.flowing for r in rounds]),
        ("The next write", [r.writing for r in rounds]),
    ):
        print(
            f"{what} after a fault's end: median {statistics.median(times):.1f} s, worst {max(times):.1f} s"
        )
    if starts := [each.start_cpu for each in rounds if "kill -9" in each.faults]:
        print(f"CPU time from a start until data flows: at most {max(starts):.1f} s")
    if others := [each.flowing for each in rounds if "kill -9" not in each.faults]:
        print(f"Data after a round without a kill: worst {max(others):.1f} s")
    late_starts = sum("kill -9" in each.faults for each in slow)
    print(f"Rounds with no data within {TARGET} s: {len(slow)}, of which {late_starts} had a kill")
    # A heartbeat that was sent before a stall arrives after it, whatever the service does.
    oldest = max((each.oldest_shown for each in rounds if "stalled link" not in each.faults), default=0)
    print(f"Oldest estimate under a heartbeat, but for stalls: {oldest:.1f} s")
    return not breaches and not slow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--sites", type=int, default=4, help="side by side; the second is on PostgreSQL")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=FAULTS, help="one fault alone")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the sites and their logs")
    options = parser.parse_args()
    logging.disable()  # the PLC's own complaints
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    rounds, began = plan(options.seed, options.faults, options.only), time.monotonic()
    plans = [own for number in range(options.sites) if (own := rounds[number :: options.sites])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, outcomes = (options.keep or Path(scratch)).absolute(), []
        for number, outcome in side_by_side(partial(make_site, folder), plans, options.seed, tell):
            tell_site(number, outcome)
            outcomes.append(outcome)
        passed = report(outcomes)
    print(f"{(time.monotonic() - began) / 60:.1f} min, {sum(os.times()[:4]) / 60:.1f} min of CPU")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
