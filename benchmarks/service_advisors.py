"""All four pot advisors on a line, in real time on this machine: are deadlines kept, and in how much memory?

python benchmarks/service_advisors.py [--pots 360] [--hours 24] [--minutes 20] [--dir FOLDER]

The service starts two minutes before midnight, with an open console. So the run takes in the start, the day's
figures, the voltage run, the largest merge of the history and the four reviews. It ends with the last of these, or
after `--minutes`. Memory is summed over the service and all its processes, twenty times a second.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import pairwise

import httpx
import psutil

import service_played
from service_played import START
from service_site import add_options, copied_site
from smeltwise.host import Database, Users, load_config
from smeltwise_twin.simulated_site import free_port

PASSWORD = "a benchmark's password"
PAGES = ("/", "/asset?name={}", "/asset/trend?name={}&span=1d", "/asset/trend?name={}&span=30d")
PAGES += ("/advice", "/alarms", "/table?name=line", "/advisors", "/api/estimates")
MERGED = START + 330  # by then the service has recorded the last four minutes of a large segment
STOP_WITHIN = 90  # seconds, as in deploy/smeltwise.service


def browse(url, pots, stop, refused):
    """An operator who opens another page every 2 s."""
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        csrf = re.findall(r'name="csrf" value="(\w+)"', client.get("/login").text)[0]
        client.post("/login", data={"name": "operator", "password": PASSWORD, "csrf": csrf})
        chance = random.Random(0)
        while not stop.is_set():
            for page in (page for page in PAGES if not stop.wait(2)):
                try:
                    client.get(page.format(chance.randint(1, pots))).raise_for_status()
                except httpx.HTTPError as error:
                    refused.add(f"{page}: {type(error).__name__}")


class Memory:
    """The most that a process and its descendants held together, in bytes."""

    def __init__(self, process):
        self.process, self.rss, self.pss, self.parts = process, {}, {}, []
        self.phase = "start"

    def watch(self, stop):
        family, turn = [], 0
        while not stop.wait(0.05):
            with suppress(psutil.Error):
                if turn % 10 == 0 or not all(each.is_running() for each in family):
                    family = [self.process, *self.process.children(recursive=True)]
                turn += 1
                parts = [each.memory_info().rss for each in family]
                if sum(parts) > max(self.rss.values(), default=0):
                    self.parts = parts
                if sum(parts) > self.rss.get(self.phase, 0):
                    self.rss[self.phase] = sum(parts)
                    pss = sum(each.memory_full_info().pss for each in family)
                    self.pss[self.phase] = max(pss, self.pss.get(self.phase, 0))


def cpu(process):
    """Seconds so far: of the service, and of the advisors' processes, which were the first that it started."""
    advisors = sorted(process.children(), key=psutil.Process.create_time)[:4]
    return [sum(sum(each.cpu_times()[:2]) for each in some) for some in ([process], advisors)]


def phase(status, ready):
    if not ready:
        return "start"
    return "daily figures" if status["deriving"] else "reviews" if status["reviewing"] else "steady"


@contextmanager
def running(folder):
    """When the block ends, so has every process that reads the folder."""
    command = [sys.executable, service_played.__file__, folder]
    with psutil.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            yield service
        finally:
            family, began = [service], time.monotonic()
            with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                family += service.children(recursive=True)
                service.terminate()
                service.communicate(timeout=STOP_WITHIN)
                print(f"it stopped in {time.monotonic() - began:.1f} s, with exit code {service.wait()}")
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(family, 5)


def measure(folder, pots, minutes):
    listen = f"127.0.0.1:{free_port()}"
    with (folder / "smeltwise.toml").open("a") as config:
        config.write(f'\n[console]\nlisten = "{listen}"\n')
    with Database.open(load_config(folder / "smeltwise.toml")) as database:
        Users(database).add("operator", "operator", PASSWORD)
    stop, refused, seen, marks = threading.Event(), set(), [], []
    with running(folder) as service:
        memory, ready = Memory(service), None
        threading.Thread(target=memory.watch, args=(stop,), daemon=True).start()
        console = threading.Thread(target=browse, args=(f"http://{listen}", pots, stop, refused), daemon=True)
        for status in map(json.loads, service.stdout):
            seen.append(status)
            now, advisors = status["time"], status["advisors"].values()
            if not console.ident:
                console.start()
            if all(each["runs"] for each in advisors):
                ready = ready or now
            memory.phase = phase(status, ready)
            if not marks or marks[-1][0] != memory.phase:
                marks.append((memory.phase, now, cpu(service)))
            reviewed = all(each["reviewed"] for each in advisors) and not status["reviewing"]
            if now > START + 60 * minutes or (reviewed and now > MERGED):
                break
        else:
            stop.set()
            raise SystemExit("the service ended")
        marks.append(("end", now, cpu(service)))
        stop.set()
        console.join()
        report(pots, seen, marks, memory, ready)
        faults = {*refused, *(f"{k}: {v}" for status in seen for k, v in status["faults"].items())}
        for fault in faults:
            print(f"FAILED: {fault}")
    return not faults and not service.returncode


def report(pots, seen, marks, memory, ready):
    last = seen[-1]
    print(
        f"{pots} simulated pots for {last['time'] - START:.0f} s; load average {psutil.getloadavg()[1]:.1f}"
    )
    print(
        f"every advisor had run {ready - START:.0f} s after the start" if ready else "some advisor never ran"
    )
    for name, rss in memory.rss.items():
        print(f"{name}: at most {rss / 1e9:.2f} GB RSS, {memory.pss[name] / 1e9:.2f} GB PSS")
    print("each process at the peak, the service first, MB:", *(round(part / 1e6) for part in memory.parts))
    for (name, start, before), (_, end, after) in pairwise(marks):
        own, advisors = ((b - a) / max(end - start, 1) for a, b in zip(before, after, strict=True))
        print(
            f"{name}, {end - start:.0f} s: CPU seconds a second: the service {own:.2f}, advisors {advisors:.2f}"
        )
    for name, end in last["advisors"].items():
        own = [status["advisors"][name] for status in seen]
        first = next(
            (f"{each['time'] - START:.0f} s" for each in seen if each["advisors"][name]["runs"]), "never"
        )
        print(
            f"{name}: first run after {first}; {end['runs']} runs, {end['missed']} missed, {end['failures']} failed; "
            f"slowest {max(each['seconds'] for each in own):.2f} s of {end['deadline']} s; "
            f"answered for {end['answered']} pots; {'reviewed' if end['reviewed'] else 'NOT YET reviewed'}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--minutes", type=float, default=20, help="at the most")
    options = parser.parse_args()
    with copied_site(options) as (folder, pots):
        sys.exit(not measure(folder, pots, options.minutes))


if __name__ == "__main__":
    main()
