"""One site under test: its files, its PLC, and `smeltwise run` in a process of its own."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from smeltwise import Site
from smeltwise.base.clock import SystemClock
from smeltwise.storage.models import Card, features_of
from smeltwise.storage.records.database import Database
from smeltwise.storage.records.users import Users
from smeltwise_opcua import certificates
from smeltwise_twin.server import names
from support.campaign.plant import BUDGET, FROZEN_AFTER, LIMITS, SHADOW, WatchedPlc
from support.plc import free_port, output, tag
from support.processes import COMMAND, PATIENCE

OPERATORS = ("olga", "omar")
ENGINEER = "erik"
PASSWORD = "campaign-sesame-0815"
CONFIG = f"""
[site]
plugins_dir = "plugins"
DATABASE
[console]
listen = "127.0.0.1:PORT"
[connections.plc]
SERVERS
heartbeat = "{names.node(names.HEARTBEAT)}"
[groups.line1]
assets = ["101..106"]
connection = "plc"
[groups.line1.tags]
cell_voltage = {{ node = "{tag("{asset}")}", frozen_after = "{FROZEN_AFTER}s" }}
beam_position = "{tag("{asset}", "beam_position")}"
anode_change = "{tag("{asset}", "anode_change")}"
tapping = "{tag("{asset}", "tapping")}"
[groups.line1.setpoints.voltage_setpoint]
node = "{tag("{asset}", "voltage_setpoint")}"
min = {LIMITS.low}
max = {LIMITS.high}
max_step = {LIMITS.step}
max_drift = {LIMITS.drift}
min_interval = "{LIMITS.interval}s"
waive = ["anode_change"]
[groups.line1.commands.feed_boost]
node = "{tag("{asset}", "feed_boost")}"
confirm = "{tag("{asset}", "boosting")}"
min_interval = "{BUDGET.interval}s"
max_per_day = {BUDGET.per_day}
max_at_once = {BUDGET.at_once}
[advisors.boost]
mode = "auto"
overrides = [{{ assets = ["{SHADOW}"], mode = "shadow" }}]
[groups.line1.outputs]
echo = "{names.node(output("{asset}", "echo"))}"
[advisors.echo]
mode = "advise"
memory_mb = 400
overrides = [{{ assets = ["{SHADOW}"], mode = "shadow" }}]
"""


def install_model(site, name, model):
    """Store and activate a model without training it."""
    advisor, now = site.config.advisors[name].advisor, datetime.now(UTC)
    times = dict.fromkeys(("trained_at", "data_from", "data_to", "scored_from"), now)
    facts = {"origin": "real", "refit": False, "score": None, "settings": {}, "model_format": 1}
    card = Card(advisor=name, features=features_of(advisor), **times, **facts)
    card = site.models.save(type(advisor)(advisor.settings, model), card)
    site.models.activate(advisor, card.version)


class TestedSite:
    """`postgres` is a server, or None for SQLite. With `own_disk` the data is on a small tmpfs, if one mounts."""

    def __init__(self, folder, postgres=None, own_disk=False):
        self.folder, self.data, self.postgres = folder, folder / "data", postgres
        self.data.mkdir(parents=True)
        self.process, self._others, self.port = None, [], free_port()
        self.database = postgres and postgres.new_database()
        self.plant = WatchedPlc(folder)
        self._servers = self._exchange_certificates()
        shutil.copytree(Path(__file__).parent / "plugins", folder / "plugins")
        (folder / "clock").write_bytes(bytes(8))
        config = CONFIG.replace("PORT", str(self.port)).replace("SERVERS", self._servers)
        (folder / "smeltwise.toml").write_text(
            config.replace("DATABASE", f'database = "{self.database}"' if postgres else "")
        )
        mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "campaign", self.data]
        self.mounted = own_disk and subprocess.run(mount, capture_output=True).returncode == 0

    def _exchange_certificates(self):
        """Gives the connection's keys for the config."""
        own, key, *trusted = (self.folder / name for name in ("client.der", "key.pem", "a.der", "b.der"))
        certificates.make_identity(own, key)
        for plc, file in zip(self.plant.pair, trusted, strict=True):
            certificates.write_certificate(file, plc.server.iserver.certificate)
        urls = [plc.url for plc in self.plant.pair]
        keys = {"url": urls, "certificate": own, "private_key": key, "server_certificate": trusted}
        return "\n".join(f"{name} = {json.dumps(value, default=str)}" for name, value in keys.items())

    def prepare(self):
        self.site = Site.open(self.folder / "smeltwise.toml")
        install_model(self.site, "echo", self.site.config.advisors["echo"].advisor.train(None))
        with Database.open(self.site.config) as database:
            users = Users(database, SystemClock())
            roles = dict.fromkeys(OPERATORS, "operator") | {ENGINEER: "engineer"}
            self.tokens = {n: users.new_token(users.add(n, role, PASSWORD).name) for n, role in roles.items()}

    def client(self, user=OPERATORS[0]):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        address = f"http://127.0.0.1:{self.port}"
        return httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False, verify=False)

    def start(self):
        with (self.folder / "service.log").open("a") as log:
            environment = os.environ | {"CAMPAIGN_SERVICE": "1"}
            self.process = psutil.Popen([*COMMAND, "run"], cwd=self.folder, stderr=log, env=environment)

    def start_another(self):
        """An instance in a folder of its own, on the same database and PLC. Gives it with its log."""
        folder = Path(tempfile.mkdtemp(prefix="another-", dir=self.folder))
        database = self.database or f"sqlite:///{self.data / 'smeltwise.db'}"
        config = CONFIG.replace("PORT", str(free_port())).replace("SERVERS", self._servers)
        config = config.replace("DATABASE", f'database = "{database}"').replace('"plugins"', '"../plugins"')
        (folder / "smeltwise.toml").write_text(config)
        with (folder / "service.log").open("a") as log:
            self._others.append(psutil.Popen([*COMMAND, "run"], cwd=folder, stderr=log))
        return self._others[-1], folder / "service.log"

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Gives the exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def cpu_seconds(self):
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children()))

    def set_clock(self, seconds_ahead):
        with (self.folder / "clock").open("r+b") as file:
            file.write(struct.pack("d", seconds_ahead))

    def close(self):
        self.abandon()
        self.plant.close()

    def abandon(self):
        """End its services and give its disk back. Any thread may call this; it does not wait for the PLC."""
        for process in (self.process, *self._others):
            if process and process.poll() is None:
                process.kill()
                process.wait(PATIENCE)
        if self.mounted:
            self.mounted = False
            shutil.copytree(self.data, self.folder / "data-as-left")
            subprocess.run(["umount", "--lazy", self.data], check=True)
