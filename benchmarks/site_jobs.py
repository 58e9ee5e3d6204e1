"""Times the same commands and console pages on several sites, in turn, for ageing.py and size.py."""

import math
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import httpx
import psutil
from sqlmodel import select

from aged_site import BUSY, END, PASSWORD, USER
from smeltwise import Site
from smeltwise.host import DAY, Database
from smeltwise.storage.records.chain import stamp
from smeltwise.storage.records.tables import Advice

COMMAND = [sys.executable, "-m", "smeltwise"]
RECENT = -7  # the day on which the recent week starts
TRIES = 7
# In each, {start} and {end} are the week, and {n} counts the tries, so that no page comes from a cache.
PAGES = (
    "/?{n}",
    "/status?{n}",
    "/alarms?{n}",
    "/advisors?{n}",
    *(f"/advice?view={view}&{{n}}" for view in ("pending", "ended", "offsets", "holds")),
    "/advice/{advice}/trend.svg",
    "/asset?name={pot}",
    "/asset/trend?name={pot}&span=30d",
    "/asset/days?name={pot}&table=line",
    "/table?name=line&{n}",
    "/reports?{n}",
    "/audit?{n}",
    *(f"/audit?{query}" for query in ("asset={pot}", "actor=anna", "category=state", "type=refused")),
    "/audit?asset={busy}&category=alarm",
    "/audit/{advice}",
    "/api/recommendations?asset={pot}&limit=5",
    "/metrics",
)
WEEK_PAGES = (
    "/asset/trend?name={pot}&span=7d&end={seconds}",
    "/table?name=line&days=7&day={day}",
    "/audit?from={start}&to={end}",
    "/audit?to={end}",
    "/audit?from={start}&to={end}&category=alarm&actor=anna",
)


def week(day: int) -> dict[str, str]:
    return {"start": stamp(END + day * DAY)[:10], "end": stamp(END + (day + 7) * DAY)[:10]}


def first_advice(site: Site, day: int) -> int:
    with Database.open(site.config) as database:
        made = select(Advice.id).where(Advice.made >= END + day * DAY).order_by(Advice.made).limit(1)
        return database.rows(made)[0]


def command_seconds(site: Site, words: str) -> float:
    """CPU seconds, with those of any database server of this benchmark."""

    def used() -> float:
        own = resource.getrusage(resource.RUSAGE_CHILDREN)
        return own.ru_utime + own.ru_stime + _server_seconds()

    folder, before = site.config.path.parent, used()
    shutil.rmtree(folder / "out", ignore_errors=True)
    done = subprocess.run([*COMMAND, *words.split()], cwd=folder, capture_output=True, text=True, check=False)
    # The records are made up, so `explain` does its work and then finds that they differ.
    if done.returncode and not (words.startswith("explain") and any((folder / "out").glob("*"))):
        print(f"smeltwise {words} failed: {done.stderr.strip()}")
        return math.nan
    return used() - before


servers: list[psutil.Process] = []


def _server_seconds() -> float:
    time.sleep(0.2 * len(servers))  # a server counts a session's time once that has ended
    return sum(sum(server.cpu_times()[:4]) for server in servers)


class Console(NamedTuple):
    client: httpx.Client
    clock: Callable[[], float]
    process: psutil.Process

    def wait_until_idle(self) -> None:
        """The clock also counts the service's other work, such as the advisor's run and the daily review."""
        while self.process.cpu_percent(0.25) > 5:
            pass


def _clock(pid: int) -> Callable[[], float]:
    """The CPU time of a process, which other load does not move. Beside a database server, the time of day."""
    if servers or sys.platform != "linux":
        return time.perf_counter
    return partial(time.clock_gettime, ~pid << 3 | 2)  # as clock_getcpuclockid(3), which Python lacks


@contextmanager
def serving(site: Site) -> Iterator[tuple[Console, float]]:
    """A client that is logged in, and the CPU seconds of `smeltwise run` until it served."""
    url, folder = f"http://{site.config.console.listen}", site.config.path.parent
    with (
        (folder / "run.log").open("w") as log,
        psutil.Popen([*COMMAND, "run"], cwd=folder, stdout=log, stderr=log) as process,
        httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
    ):
        try:
            while not _answers(client):
                if process.poll() is not None:
                    raise SystemExit((folder / "run.log").read_text())
                time.sleep(0.05)
            started = sum(process.cpu_times()[:2])
            token = re.findall(r'name="csrf" value="(\w+)"', client.get("/login").text)[0]
            client.post("/login", data={"name": USER, "password": PASSWORD, "csrf": token})
            yield Console(client, _clock(process.pid), process), started
        finally:
            process.terminate()


def _answers(client: httpx.Client) -> bool:
    try:
        return client.get("/login").is_success
    except httpx.TransportError:
        return False


def time_pages(
    sites: Sequence[Site], weeks: Mapping[str, Sequence[int]], show: Callable[[str, Sequence[float]], None]
) -> None:
    """The shortest of some tries. `weeks` has, for each name, the first day on each site."""
    with ExitStack() as stack:
        consoles, started = zip(*(stack.enter_context(serving(site)) for site in sites), strict=True)
        show("run, until it serves", started)
        time.sleep(10)  # until the advisor's first run has begun
        jobs = [(path, path, [RECENT] * len(sites)) for path in PAGES]
        jobs += [(f"{path}, {name}", path, days) for name, days in weeks.items() for path in WEEK_PAGES]
        for name, path, days in jobs:
            for console in consoles:
                console.wait_until_idle()
            tries = [
                [_page_seconds(console, path, day, n) for console, day in zip(consoles, days, strict=True)]
                for n in range(TRIES)
            ]
            show(re.sub(r"[?&]\{n\}", "", name), [min(own) for own in zip(*tries, strict=True)])


def _page_seconds(console: Console, path: str, day: int, n: int) -> float:
    last = END + (day + 7) * DAY
    facts = {
        "n": n,
        "pot": 1001 + n,
        "busy": 1001 + BUSY[n],
        "advice": 100 + n,
        "seconds": last,
        "day": stamp(last - (n + 1) * DAY)[:10],
    }
    started = console.clock()
    console.client.get(path.format(**facts, **week(day))).raise_for_status()
    return console.clock() - started


def time_commands(
    sites: Sequence[Site],
    weeks: Mapping[str, Sequence[int]],
    show: Callable[[str, Sequence[float]], None],
    more: Sequence[str] = (),
    only: str = "",
) -> None:
    plain = [
        "model list",
        "import next-day.csv --simulated",
        "import --undo last",
    ]
    period = "--from {start} --to {end}"
    reports = [name for name, kind in sites[0].config.plugins.reports.items() if kind.kind in ("", "pot")]
    weekly = [f"report {name} {period} --out out/x.html" for name in reports]
    weekly += [
        f"history {period}",
        f"export {period} --out out/x.parquet",
        f"audit export {period} --out out/x.csv",
    ]
    weekly += ["explain {advice} --out out/x.html"]
    jobs = [(words, "", [RECENT] * len(sites)) for words in (*plain, *more)]
    jobs += [(words, f", {name}", days) for name, days in weeks.items() for words in weekly]
    for words, name, days in jobs:
        if re.search(only, words):
            times = [
                command_seconds(s, words.format(advice=first_advice(s, day), **week(day)))
                for s, day in zip(sites, days, strict=True)
            ]
            show(re.sub(r" --(from|to|out) \S+| --simulated", "", words) + name, times)
