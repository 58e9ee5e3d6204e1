"""CPU time of the whole service with one light advisor, beside a bare asyncua subscriber to the same stream.

python benchmarks/service_load.py [--pots 360] [--seconds 45] [--rules] [--memory]

The simulated PLC cannot serve 10,800 values a second on a small machine, so each plant second waits for the last.
The service's idle work between steps counts against it.

With --rules every node is an integer with a scale, an offset and a code for bad. Each pot also has a changing status
word with three flags, two interlocks and an acknowledgement.

With --memory it gives what the link adds to the most memory of the service, beside one whose tags need no network.
"""

import argparse
import asyncio
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import tomlkit
from asyncua import Client

from service_feed import ANODES, SCALARS, write_site
from service_played import most_memory
from smeltwise import Site
from smeltwise.app.service.memory import share_one_heap
from smeltwise.host import Service, SimulatedClock
from smeltwise_twin.plant import Shape
from smeltwise_twin.server import names
from smeltwise_twin.server.plc import Plc
from smeltwise_twin.simulated_site import free_port

START = 1_767_225_600
USUAL = SCALARS | {f"anode_current[{index}]": 16.7 for index in range(1, ANODES + 1)}


class Ramp:
    """A plant whose every tag rises a little at each step."""

    setpoints = ()
    time = 0

    def __init__(self, pots, rules):
        self.shapes = dict.fromkeys([*USUAL, "Status"], Shape("Int32")) if rules else {}
        self.assets = [str(pot) for pot in range(1, pots + 1)]

    def advance(self, until):
        self.time = until

    def readings(self):
        values = {name: usual + self.time / 1000 for name, usual in USUAL.items()}
        if self.shapes:
            values = {name: round(1000 * (value - 1)) for name, value in values.items()}
            values["Status"] = self.time << 8
        return {name: np.full(len(self.assets), value) for name, value in values.items()}


def serve(plant, port, orders):
    async def main():
        async with Plc({"line": plant}, port=port) as plc:
            orders.send("ready")
            while (until := await asyncio.to_thread(orders.recv)) is not None:
                await plc.advance(until)

    asyncio.run(main())


def wait(condition):
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("values were lost on the way")
        time.sleep(0.1)


async def bare(url, plant, orders, steps):
    class Handler:
        count = 0

        def datachange_notification(self, node, value, data):
            self.count += 1

    tags = [names.tag("line", pot, name) for pot in plant.assets for name in plant.readings()]
    async with Client(url, timeout=120, watchdog_intervall=120) as client:
        subscription = await client.create_subscription(1000, handler := Handler())
        for first in range(0, len(tags), 500):
            nodes = [client.get_node(f"ns=2;s={tag}") for tag in tags[first : first + 500]]
            await subscription.subscribe_data_change(nodes, queuesize=1, sampling_interval=1000)
        await asyncio.to_thread(wait, lambda: handler.count >= len(tags))
        started = time.process_time()
        for number, step in enumerate(steps, 2):
            orders.send(step)
            await asyncio.to_thread(wait, lambda number=number: handler.count >= number * len(tags))
        return time.process_time() - started


def with_rules(path):
    tables = tomlkit.loads(path.read_text("utf-8"))
    group, status = tables["groups"]["line"], names.node(names.tag("line", "{asset}", "Status"))
    rule = {"values": {"-1": "bad"}, "scale": 0.001, "offset": 1}
    flags = enumerate(("tapping", "anode_change", "anode_effect", "uneven_ack"))
    group["tags"] = {name: {"node": node, **rule} for name, node in group["tags"].items()} | {
        name: {"node": status, "bit": bit} for bit, name in flags
    }
    group["interlocks"] = {"manual": {"node": status, "bit": 4}, "beam": {"node": status, "bit": 5}}
    path.write_text(tomlkit.dumps(tables), "utf-8")


def linked_site(url, pots, folder):
    connection = {"url": url, "security": "none", "timeout": "12s"}
    return write_site(folder, pots, connection, lambda name: names.node(names.tag("line", "{asset}", name)))


def memory(url, pots, orders, steps):
    """The most that this process held as a service. Without a `url`, the tags need no network."""
    import smeltwise_opcua.session  # noqa: F401  (service_played.py counts the library itself)

    share_one_heap()
    with tempfile.TemporaryDirectory() as folder:
        path = linked_site(url, pots, Path(folder)) if url else write_site(Path(folder), pots)
        with Service(Site.open(path), clock := SimulatedClock(START), frontends=False) as service:
            plc = service._runtime.links.connections["plc"]
            wait(lambda: np.isfinite(plc.snapshot()).all())
            for step in steps:
                before = plc.snapshot().copy()
                if url:
                    orders.send(step)
                    wait(lambda before=before: (plc.snapshot() != before).all())
                clock.set(START + step)
                wait(lambda: service.sampled == clock.now())
            return most_memory(os.getpid())


def compare_memory(url, pots, orders, steps):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        without, linked = (pool.submit(memory, to, pots, orders, steps).result() for to in (None, url))
    print(
        f"{pots} made-up pots x {len(USUAL)} nodes, no encryption: at most {linked / 1e6:.0f} MB RSS, and "
        f"{without / 1e6:.0f} MB without the link; {(linked - without) / (pots * len(USUAL)):.0f} bytes a tag"
    )


def compare_cpu(url, plant, orders, count):
    plain = asyncio.run(bare(url, plant, orders, range(1, count + 1)))
    with tempfile.TemporaryDirectory() as folder:
        spent, lost = ours(url, plant, orders, range(count + 1, 2 * count + 1), Path(folder))
    print(
        f"{len(plant.assets)} made-up pots x {len(plant.readings())} nodes, {count} plant seconds each, no encryption"
    )
    print(f"CPU for a plant second: bare asyncua {plain / count:.3f} s, the service {spent / count:.3f} s")
    print(f"ratio {spent / plain:.2f}; values missing from the history or wrong: {lost}")


def ours(url, plant, orders, steps, folder):
    path = linked_site(url, pots := len(plant.assets), folder)
    if plant.shapes:
        with_rules(path)
    site = Site.open(path)
    others = set(psutil.Process().children())

    def cpu():
        return time.process_time() + sum(
            sum(p.cpu_times()[:2]) for p in set(psutil.Process().children()) - others
        )

    with Service(site, clock := SimulatedClock(START), frontends=False) as service:
        plc, runner = service._runtime.links.connections["plc"], service._runtime.runners["light"]
        tags = [tag for tag in site.config.groups["line"].tags if tag.column in USUAL]
        usual = np.array([USUAL[tag.column] for tag in tags])

        def values():
            return tags[0].rule.forward(plc.snapshot()[: len(tags)])

        wait(lambda: np.isfinite(plc.snapshot()).all() and runner.status.runs)
        started = cpu()
        for step in steps:
            orders.send(step)
            wait(lambda step=step: np.allclose(values() - usual, step / 1000, atol=2e-4))
            clock.set(START + step)
            wait(lambda: service.sampled == clock.now())
        service._runtime.maintenance.flush()
        spent = cpu() - started
        wait(lambda: all(reading.value for reading in service.latest.readings()))
    assets, expected = site.config.groups["line"].assets, np.tile(np.array(steps) / 1000, pots)
    lost = 0
    for name, value in USUAL.items():
        stored = site.history.read(assets, name, START + steps[0])["value"].to_numpy() - value
        lost += (
            int((~np.isclose(stored, expected, atol=2e-4)).sum())
            if len(stored) == len(expected)
            else len(expected)
        )
    return spent, lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pots", type=int, default=360)
    parser.add_argument("--seconds", type=int, default=45, help="of plant time, for each subscriber")
    parser.add_argument("--rules", action="store_true", help="integers and status words")
    parser.add_argument("--memory", action="store_true", help="memory in place of CPU time")
    options = parser.parse_args()
    pots, count, port = options.pots, options.seconds, free_port()
    plant = Ramp(pots, options.rules)
    orders, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(plant, port, theirs), daemon=True)
    server.start()
    orders.recv()
    url = f"opc.tcp://{names.LOOPBACK}:{port}"
    if options.memory:
        compare_memory(url, pots, orders, range(1, count + 1))
    else:
        compare_cpu(url, plant, orders, count)
    orders.send(None)
    server.join()


if __name__ == "__main__":
    main()
