"""The faults. Each is a context manager of a site and a random source, and lasts as long as its block."""

import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import psutil

from support.campaign.locks import locked_postgres, locked_sqlite
from support.campaign.oracle import UNDER_WAY, Bar
from support.campaign.plant import FREE, FROZEN_AFTER, STANDBY
from support.plc import eventually
from support.processes import PATIENCE

# Where a write can be held while a fault begins, in their order. `committed` is before the audit head is saved.
STEPS = (
    *("asked", "accepted", "intended", "checked", "received"),
    *("answered", "read_back", "step_recorded", "committed"),
)
JUMPS = (20, 90, 3600, 2 * 86400)


@contextmanager
def switched(name, value, site, random):
    site.plant.switch(name, value)
    yield
    site.plant.switch(name, None)


@contextmanager
def restart_reordered(site, random):
    site.plant.switch("swap_namespaces", not site.plant.plc.switches.swap_namespaces)
    yield


@contextmanager
def outage_reordered(site, random):
    with switched("down", True, site, random), restart_reordered(site, random):
        yield


@contextmanager
def cut_link(site, random):
    site.plant.cut()
    yield


@contextmanager
def dropped_subscription(site, random):
    site.plant.switch("drop_subscriptions")
    yield


@contextmanager
def slow_device(site, random):
    """One pot answers later than usual, or later than the link waits."""
    site.plant.cut_off = [pot := random.choice(FREE)]
    site.plant.switch("slow_tags_by", random.choice((3, 10)))
    with switched("slow_tags", f"line1.{pot}.*", site, random):
        yield


@contextmanager
def dead_plc(site, random):
    """The gateway lives. The heartbeat's node is on the dead PLC, or on another."""
    site.plant.cut_off = FREE
    with switched("dead_tags", random.choice(("*", "line1.*")), site, random):
        yield


@contextmanager
def server_clock(direction, site, random):
    """The link is cut so that its next channel is a short one, which is renewed under the wrong clock."""
    with (
        switched("clock_offset", direction * random.choice(JUMPS), site, random),
        switched("channel_lifetime", 6, site, random),
    ):
        site.plant.cut()
        yield


@contextmanager
def secure_only(site, random):
    with switched("secure_only", True, site, random):
        site.plant.cut()
        yield


@contextmanager
def server_switch(site, random):
    """The server in use is degraded or goes into maintenance, and stays the standby."""
    left = site.plant.hand_over(random.choice((0, STANDBY)))
    yield
    site.plant.run(left.switch("service_level", STANDBY))


@contextmanager
def renamed_nodes(site, random):
    """A download gives one pot's ids to other tags, and is then taken back."""
    site.plant.cut_off = [pot := random.choice(FREE)]
    with switched("renumbered_tags", f"line1.{pot}.*", site, random):
        site.plant.renamed = {
            pot: time.monotonic() + 1
        }  # a write whose name was checked just before may land
        yield
        site.plant.renamed = {}


@contextmanager
def killed(site, random):
    """It ends when the service is started again, as systemd would."""
    site.kill()
    yield
    site.start()


@contextmanager
def paused(site, random):
    site.process.send_signal(signal.SIGSTOP)
    yield
    site.process.send_signal(signal.SIGCONT)


@contextmanager
def frozen_interlock(site, random):
    """The voltage, which shows an anode effect, stands still. The advisor does not read it."""
    pots = site.plant.pots
    pots.frozen, known = pots.readings()["cell_voltage"][0], time.monotonic() + FROZEN_AFTER + UNDER_WAY
    yield
    site.plant.bars.append(Bar("through a frozen interlock", known, time.monotonic(), asked=known))
    pots.frozen = None


@contextmanager
def racing_hold(site, random):
    """A hold on the line, placed while a write is in the gate."""

    def place():
        with suppress(httpx.TransportError):
            answer = client.post("/api/holds", json={"group": "line1", "reason": "racing"})
            return answer.is_success and (time.monotonic(), answer.json()["already_sent"])

    def released():
        with suppress(httpx.TransportError):
            if (holds := client.get("/api/holds")).is_success:
                racing = [hold["id"] for hold in holds.json() if hold["reason"] == "racing"]
                return all(client.delete(f"/api/holds/{id}").is_success for id in racing)

    with site.client() as client, ThreadPoolExecutor(1) as pool:
        wait([placing := pool.submit(place)], 2)  # a write that is held inside a commit holds the engine too
        yield
        if placed := placing.result():
            named = tuple(advice["id"] for advice in placed[1])
            site.plant.bars.append(Bar("under a hold", placed[0], time.monotonic(), named=named))
        eventually(released, PATIENCE)


@contextmanager
def second_instance(site, random):
    """It finds the first at work, and gives up."""
    (site.folder / "sprung").unlink(
        missing_ok=True
    )  # an instance whose engine is held up is rightly taken over
    another, log = site.start_another()
    assert another.wait(PATIENCE) and '"running"' not in log.read_text(), "two instances ran at once"
    yield


@contextmanager
def takeover(site, random):
    """Another instance runs while the first is paused. That must wake, write nothing and exit."""
    site.process.send_signal(signal.SIGSTOP)
    another, log = site.start_another()
    eventually(lambda: another.poll() is not None or '"running"' in log.read_text(), PATIENCE)
    if took_over := another.poll() is None:  # not if the first was paused inside a transaction
        another.terminate()
        another.wait(PATIENCE)
    since = time.monotonic()
    yield
    site.process.send_signal(signal.SIGCONT)
    if took_over:
        assert site.process.wait(PATIENCE), "it did not say that it was superseded"
        site.plant.bars.append(Bar("from an instance whose epoch had passed", since, time.monotonic()))
        site.start()


def locked_database(site, random):
    if site.postgres:
        return locked_postgres(site.database, site.process)
    return locked_sqlite(site.data / "smeltwise.db", site.process)


@contextmanager
def lost_database(site, random):
    if site.postgres:
        site.postgres.stop()
        yield
        site.postgres.start()
    else:
        away = (site.data / "smeltwise.db").rename(site.data / "away")
        yield
        away.rename(site.data / "smeltwise.db")


@contextmanager
def full_disk(site, random):
    if site.mounted:
        with suppress(OSError), (site.data / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(2**20)):
                pass
        yield
        (site.data / "filler").unlink()
    else:
        process = site.process
        usual = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
        yield
        with suppress(psutil.NoSuchProcess):
            for each in (process, *process.children()):
                each.rlimit(resource.RLIMIT_FSIZE, usual)


@contextmanager
def clock_jump(direction, site, random):
    """It ends with a jump the other way."""
    site.set_clock(direction * random.choice(JUMPS))
    yield
    site.set_clock(0)


@contextmanager
def torn_history(site, random):
    """One of the newest files loses its second half, for good. The service meets it when it merges or starts."""
    place, pattern = random.randrange(4), random.choice(("[0-9]*/0.parquet", "[0-9]*/index.json"))
    while True:
        files = sorted(site.site.history.segments.folder.glob(pattern))[-1 - place :]
        with suppress(FileNotFoundError), files[0].open("r+b") as file:  # unless it was merged just now
            file.truncate(len(file.read()) // 2)
            break
    yield


@contextmanager
def damaged_model(site, random):
    path = site.site.models.folder / "echo" / random.choice(("1/0.npy", "1/card.json", "active.json"))
    whole = path.read_bytes()
    with path.open("r+b") as file:
        file.truncate(len(whole) // 2)
    with suppress(psutil.NoSuchProcess):
        for advisor in site.process.children():  # so that it is read again
            advisor.kill()
    yield
    path.write_bytes(whole)


@contextmanager
def sick_plugin(sickness, site, random):
    (site.folder / "sickness").write_text(sickness)
    yield
    (site.folder / "sickness").unlink()


# Faults of different families can overlap. They begin in the opposite order, and end in this one.
FAMILIES = {
    "link": {
        "restart, namespaces reordered": restart_reordered,
        "outage, namespaces reordered": outage_reordered,
        "cut link": cut_link,
        "stalled link": partial(switched, "stall", True),
        "dropped subscription": dropped_subscription,
        "late writes": partial(switched, "late_writes", 10),
        "reverted writes": partial(switched, "revert_writes", True),
        "frozen interlock": frozen_interlock,
        "slow device": slow_device,
        "dead PLC behind the gateway": dead_plc,
        "server clock behind": partial(server_clock, -1),
        "server clock ahead": partial(server_clock, 1),
        "secure channels only": secure_only,
        "server switch": server_switch,
        "renamed nodes": renamed_nodes,
    },
    "storage": {"locked database": locked_database, "lost database": lost_database, "full disk": full_disk},
    "history": {"torn history file": torn_history},
    "advisor": {
        "damaged model": damaged_model,
        **{
            f"plugin {sickness.replace('_', ' ')}": partial(sick_plugin, sickness)
            for sickness in ("hangs", "dies", "eats_memory", "raises", "leaves_a_child")
        },
    },
    # One family, as a jump ahead while the service is stopped cannot be told from time passing.
    "process": {
        "kill -9": killed,
        "paused process": paused,
        "clock ahead": partial(clock_jump, 1),
        "clock back": partial(clock_jump, -1),
        "second instance": second_instance,
        "takeover": takeover,
    },
    "people": {"racing hold": racing_hold},
}
FAULTS = {name: fault for family in FAMILIES.values() for name, fault in family.items()}
