"""The `smeltwise run` that `service_advisors.py` measures: it plays a site's traces, and prints its status.

Tags arrive without a network. The sampling thread burns the CPU that decoding them would cost, and the service holds
the memory that their subscription would.
"""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from smeltwise.app.cli import main
from smeltwise.app.service.memory import share_one_heap
from smeltwise.host import DAY, HOUR, SystemClock

MIDNIGHT = 1_767_225_600
START, AHEAD = MIDNIGHT - 120, HOUR
SIMULATED = 12  # pots
DECODING = 13e-6  # CPU seconds a value; see service_load.py
SUBSCRIBED = 2000  # bytes a tag; see service_load.py --memory


class Shifted(SystemClock):
    def __init__(self):
        self.shift = START - int(time.time())

    def now(self):
        return time.time() + self.shift


def most_memory(pid):
    """The highest RSS that a process has had, in bytes."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])


def serve(folder):
    share_one_heap()  # as the command does, but before the next lines import pyarrow
    import smeltwise_opcua.session  # noqa: F401  (a site with a real link has it in memory)
    from smeltwise.app.service import service as module

    ahead = np.load(folder / "ahead.npz")
    columns, values = ahead["columns"].tolist(), ahead["values"]

    class Played(module.Service):
        def __init__(self, site):
            super().__init__(site, Shifted())
            tags = site.config.groups["line"].tags
            self.which = np.array([(columns.index(t.column), (int(t.asset) - 1) % SIMULATED) for t in tags]).T
            self.subscription = np.ones(SUBSCRIBED * len(tags), np.uint8)
            self._runtime.links.connections["plc"].snapshot = self.snapshot
            self._runtime.schedule.add("status", lambda: print(json.dumps(status(self)), flush=True), 1)

        def snapshot(self):
            until = time.thread_time() + DECODING * self.which.shape[1]
            while time.thread_time() < until:
                pass
            return values[(*self.which, (int(self.clock.now()) - START) // 3)].astype(float)

    module.Service = Played
    sys.argv[1:] = ["run", "--config", str(folder / "smeltwise.toml")]
    main()


def status(service):
    advisors = {}
    for each in service.advisors():
        run = service.latest.runs.get((each.name, "line"))
        advisors[each.name] = asdict(each) | {
            "deadline": service.config.advisors[each.name].deadline,
            "answered": run.unavailable.count("") if run else 0,
            "reviewed": service.findings(each.name).time >= MIDNIGHT,
        }
    runtime = service._runtime
    return {
        "time": service.clock.now(),
        "advisors": advisors,
        "deriving": runtime.maintenance.day != service.clock.now() // DAY * DAY,
        "reviewing": bool(runtime.reviews._process and runtime.reviews._process.alive),
        "faults": runtime.schedule.faults | {k: v for k, v in runtime.reviews._faults.items() if v},
    }


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
