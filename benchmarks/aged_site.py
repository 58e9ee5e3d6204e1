"""Builds a simulated site as it stands after some days or years of service, for ageing.py and size.py.

One year of the twin's daily reports is repeated. Each day has one import, 1,370 audit records for 360 pots, and what
the service keeps for good. The imports and the database are first stored as version 0.1.0 did, and then upgraded.
"""

import json
import os
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.csv
import tomlkit
from alembic import command

from smeltwise import Site
from smeltwise.host import DAY, Database, Users
from smeltwise.learning.training import train
from smeltwise.storage.history.upkeep import merge_segments
from smeltwise.storage.records import migrations
from smeltwise.storage.records.chain import HASHED, SYSTEM, hash_of, stamp
from smeltwise.storage.records.head import START, Head, write_head
from smeltwise.storage.records.tables import AlarmPoint, Hold, Offset
from smeltwise_twin import past, simulated_site
from smeltwise_twin.pots.coarse import CoarseLine
from smeltwise_twin.pots.spec import LineSpec

END = 1_767_225_600  # 2026-01-01; the last day of every site ends here
YEAR, USUAL = 364, 360  # days that repeat; pots
LIFE, EXTENDED = 2200, -3 * YEAR  # a pot's days; the day from which two thirds of the pots get steps, not one
SPEC = LineSpec("B", USUAL, seed=7, start=END - YEAR * DAY)
USER, PASSWORD = "anna", "only for the simulated plant"
ALARMS = ("ae_warning", "alumina_low", "cf4_high")
BUSY = range(10, 17)  # the places of the pots whose alarms are searched for
SETPOINT = "voltage_setpoint"
ADVICE = (
    "id asset setpoint state reason gain_unit advisor mode decided_by cause current value moment made expires"
)
COLUMNS = {"audit": [*HASHED, "hash"], "recommendations": [*ADVICE.split(), "decided", "ended", "undo"]}


def assets_of(pots: int) -> list[str]:
    return [str(1001 + number) for number in range(pots)]


@cache
def _year() -> list[tuple[str, pa.Table, np.ndarray, np.ndarray]]:
    pieces = list(past.tables(CoarseLine(SPEC), END))
    found = []
    for kind in past.SEEN:
        if tables := [table for name, table in pieces if name == kind]:
            table = pa.concat_tables(tables, promote_options="default")
            seconds = table["time"].cast(pa.timestamp("s")).cast(pa.int64()).to_numpy() - SPEC.start
            pot = np.array([SPEC.assets.index(name) for name in table["asset"].to_pylist()])
            found.append((kind, table.drop_columns(["asset", "time"]), seconds, pot))
    return found


def reports(pots: int, day: int) -> Iterator[tuple[str, pa.Table]]:
    """A day's tables. Days count from END, so the past is negative."""
    names = pa.array(assets_of(pots))
    for kind, table, seconds, pot in _year():
        own = np.flatnonzero(seconds // DAY == day % YEAR)
        rows, number = np.tile(own, copies := -(-pots // USUAL)), np.arange(copies).repeat(len(own)) * USUAL
        rows, number = rows[keep := number + pot[rows] < pots], (number + pot[rows])[keep]
        table = table.take(rows).add_column(0, "time", pa.array(END + day * DAY + seconds[rows] % DAY))
        if "pot_age" in table.column_names:  # it goes on from year to year, until the pot is relined
            age = (table["pot_age"].to_numpy() + day - day % YEAR + YEAR) % LIFE
            table = table.drop_columns("pot_age").append_column("pot_age", pa.array(age))
        yield kind, table.add_column(0, "asset", names.take(number))


def _import(site: Site, pots: int, days: range) -> None:
    with site.history.writing("import") as writer:
        name = f"reports-{stamp(END + days[0] * DAY)[:10]}.csv"
        writer.about = {"time": END + days.stop * DAY, "actor": USER, "files": {name: os.urandom(32).hex()}}
        writer.whole_days(past.SEEN.index("daily"))
        for kind, table in (piece for day in days for piece in reports(pots, day)):
            writer.add(table, past.SEEN.index(kind))


def _kept(site: Site, pots: int, days: range) -> None:
    """What the service leaves of 16 days, once it has merged them and their fast samples have expired."""
    rng, count = np.random.default_rng(-days[0]), pots * len(days)
    rows = {"asset": np.tile(assets_of(pots), len(days)), "time": END + DAY * np.repeat(days, pots)}
    said = [output.name for output in site.config.advisors["voltage"].outputs]
    figures = ["ae_risk", "alumina", "cf4", *said]
    for history, source, values in (
        (site.history, "derived", {"voltage_coverage": 1, "ae_overvoltage": 2, "rests_on.imports": 0}),
        (site.history, "kept", {SETPOINT: 4.1, f"{SETPOINT}_applied": rng.choice([-0.005, 0.005], count)}),
        (site.estimates, "kept", {name: 4 + rng.random(count) / 10 for name in said}),
        (
            site.estimates,
            "derived",
            {f"{n}.{end}": rng.random(count) for n in figures for end in ("mean", "coverage")},
        ),
    ):
        table = pa.table(rows | {name: np.broadcast_to(value, count) for name, value in values.items()})
        if (history, source) == (site.history, "kept"):  # a third of the pots get a step, and a third never
            thirds = 1 if days[0] < EXTENDED else 2
            stepped = (np.arange(count) % pots % 3 < thirds) & (rng.random(count) < 1 / thirds)
            table = table.set_column(1, "time", pa.array(rows["time"] + 3600)).filter(stepped)
        with history.writing(source) as writer:
            writer.tier = 1
            writer.add(table)


def _events(pots: int, day: int, first_id: int, origin: dict, new: bool) -> tuple[list[tuple], list[tuple]]:
    """A day's audit records, without their places in the chain, and its recommendations.

    A `new` site gets more states, and more alarms of the BUSY pots, so that those searches fill a page there too.
    """
    chance, assets, midnight = random.Random(day), assets_of(pots), END + day * DAY
    events, advices = [], []

    def note(at: float, actor: str, kind: str, result: str, asset: str | None, facts: dict, id=None) -> None:
        events.append(
            (at, actor, *kind.split(), result, asset, id and str(id), json.dumps(facts, sort_keys=True))
        )

    for pot in chance.choices(range(pots), k=round(150 * pots / USUAL)) + [*BUSY] * 2 * new:
        at, kind = midnight + chance.uniform(0, DAY - 2000), chance.randrange(3)
        own = {"alarm": 3 * pot + kind + 1, "name": ALARMS[kind], "priority": "low", "mode": "advise"}
        why = {"advisor": "anode_effect", "reason": "The resistance climbs", "action": "Check the feeders."}
        note(at, SYSTEM, "alarm raised", "unacknowledged", assets[pot], own | why | origin)
        note(at + 60, USER, "alarm acknowledged", "acknowledged", assets[pot], own)
        note(at + 600, SYSTEM, "alarm cleared", "normal", assets[pot], own)
    for id, asset in enumerate(chance.sample(assets, round(320 * pots / USUAL)), first_id):
        at, taken = midnight + 5.0, chance.random() < 0.375
        step, done = (
            {"setpoint": SETPOINT, "current": 4.1, "value": 4.095},
            at + chance.uniform(60, DAY - 100),
        )
        why = {
            "advisor": "voltage",
            "reason": "The pot is calm",
            "mode": "advise",
            "inputs_to": midnight,
            "inputs_from": midnight - 30 * DAY,
        }
        note(at, SYSTEM, "recommendation made", "pending", asset, step | why | origin, id)
        if taken:
            note(done, USER, "recommendation accepted", "accepted", asset, step, id)
            note(done, USER, "write intent", "accepted", asset, step | {"offset": 0.0, "epoch": 1}, id)
            note(
                done,
                USER,
                "write outcome",
                "applied",
                asset,
                step | {"offset": -0.005, "observed": 4.095},
                id,
            )
        else:
            note(done, SYSTEM, "recommendation expired", "expired", asset, step, id)
        state, by = ("applied", USER) if taken else ("expired", None)
        facts = id, asset, SETPOINT, state, why["reason"], "", "voltage", "advise", by, "", 4.1, 4.095
        advices.append((*facts, midnight, at, done, done if taken else None, done, False))
    for hour in range(36):
        note(midnight + hour * 2400, USER, "user login", "", None, {"user": USER})
    for hours, state in enumerate(("special", "automatic") * (1 + new), 8):
        note(
            midnight + hours * 3600,
            USER,
            "state set",
            state,
            assets[day % pots],
            {"reason": "Work on the pot"},
        )
    note(
        midnight + 7200, USER, "hold placed", "", assets[day % pots], {"hold": 1, "reason": "Work on the pot"}
    )
    note(midnight + 9000, USER, "hold released", "", assets[day % pots], {"hold": 1})
    note(midnight + 1, SYSTEM, *(("service start" if day % 30 == 0 else "data imported"), "", None, {}))
    return sorted(events, key=lambda event: event[0]), advices


@contextmanager
def first_tables(site: Site) -> Iterator[Database]:
    """The database of version 0.1.0."""
    with Database.of(site.config) as database:
        database.store.prepare()
        with database.store.engine.begin() as connection:
            config = migrations._config()
            config.attributes["connection"] = connection
            command.upgrade(config, "0001")
        yield database


def _records(site: Site, pots: int, days: range) -> None:
    head, last_id = START, 0
    origin = {"model": site.models.versions("voltage")[-1], "settings": {}, "inputs_hash": "0" * 64}
    with first_tables(site) as database, database.store.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -500000")
        connection.exec_driver_sql("PRAGMA journal_mode = OFF")
        connection.exec_driver_sql("BEGIN")
        for day in days:
            (events, advices), records = _events(pots, day, last_id + 1, origin, len(days) < YEAR), []
            for at, *fields in events:
                record = head.seq + 1, (when := stamp(at)), when, *fields, head.hash
                head = Head(head.seq + 1, hash_of(dict(zip(HASHED, record, strict=True))))
                records.append((*record, head.hash))
            for (table, names), rows in zip(COLUMNS.items(), (records, advices), strict=True):
                marks = ", ".join("?" * len(names))
                connection.exec_driver_sql(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", rows)
            last_id += len(advices)
        connection.commit()
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    write_head(database.head_file, head)


def finish_records(site: Site, pots: int, days: range) -> None:
    """The upgrade, and the small tables."""
    with timed("upgrading the database"):
        database = Database.open(site.config)
    assets = assets_of(pots)
    with database:
        with database.writing() as transaction:
            points = [(asset, name) for asset in assets for name in ALARMS]
            transaction.put(AlarmPoint(id=n, asset=a, name=name) for n, (a, name) in enumerate(points, 1))
            transaction.put(Offset(asset=asset, setpoint=SETPOINT, offset=-0.005) for asset in assets)
            about = {"group": "line1", "reason": "Work on the pot", "placed_by": USER}
            transaction.put(
                Hold(
                    id=n,
                    asset=assets[day % pots],
                    placed=(at := END + day * DAY + 7200),
                    ended=at + 1800,
                    **about,
                )
                for n, day in enumerate(days, 1)
            )
        Users(database).add(USER, "engineer", PASSWORD)


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"  {what}: {time.process_time() - started:.1f} CPU s", flush=True)


def configure(folder: Path, pots: int, database: str = "") -> Site:
    tables = past.site_tables(SPEC, None, {"voltage": {}})
    tables["groups"]["line1"]["assets"] = [f"1001..{1000 + pots}"]
    tables["site"] |= {"database": database} if database else {}
    tables["console"] = {"listen": f"127.0.0.1:{simulated_site.free_port()}"}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "smeltwise.toml").write_text(tomlkit.dumps(tables))
    return Site.open(folder / "smeltwise.toml")


def _history(site: Site, pots: int, days: range, like: Site | None) -> None:
    with timed("the history"):
        _import(site, pots, range(min(-YEAR, days[0] - 90), days[0]))
        _kept(site, pots, range(days[0] - 16, days[0]))  # so that even its first week has a trial to judge
        for first in range(0, len(days), 16):
            for day in days[first : first + 16]:
                _import(site, pots, range(day, day + 1))
            _kept(site, pots, days[first : first + 16])
    with timed("its first merge"):
        merge_segments(site.history)
        merge_segments(site.estimates)
    with timed("closing its days"):
        site.close_days()
    if like:
        shutil.copytree(like.models.folder, site.models.folder)
        return
    with timed("a model"):
        version = train(site, "voltage", END - 120 * DAY, END).card.version
        site.models.activate(site.config.advisor("voltage").advisor, version)


def first_days(age: int) -> tuple[int, int]:
    """Of the recent week and the old one, which are reported on."""
    return -7, -age if age < YEAR else -age * 4 // 5


def _fast_samples(site: Site, pots: int, age: int) -> None:
    """For those two weeks, the voltage of every tenth pot, with an anode effect each day."""
    some, seconds = assets_of(pots)[::10], np.arange(0, DAY, 15)
    for day in (first + day for first in first_days(age) for day in range(7)):
        rng = np.random.default_rng(day % 7)
        volts = rng.normal(4.1, 0.01, (len(some), len(seconds)))
        volts[np.arange(len(some))[:, None], rng.integers(5000, size=(len(some), 1)) + np.arange(4)] = 30
        rows = {"asset": np.repeat(some, len(seconds)), "time": np.tile(END + day * DAY + seconds, len(some))}
        with site.history.writing("import") as writer:
            writer.add(pa.table(rows | {"cell_voltage": volts.ravel()}))
    site.close_days()


def aged_site(folder: Path, pots: int, age: int, like: Site | None = None) -> Site:
    """It has run for `age` days. It began by importing, in one file, 90 days or else the rest of the last year.

    It takes its model from `like`, or else trains one.
    """
    site, days = configure(folder, pots), range(-age, 0)
    if (folder / "next-day.csv").exists():
        return site
    print(f"Building {pots:,} pots, {age:,} days old", flush=True)
    with patch("os.fsync"):  # a build that was stopped goes on with the step that it had not finished
        if not site.models.active("voltage"):
            shutil.rmtree(site.data_dir, ignore_errors=True)
            _history(site, pots, days, like)
        if not (site.data_dir / "audit.head").exists():
            (site.data_dir / "smeltwise.db").unlink(missing_ok=True)
            with timed("the records"):
                _records(site, pots, days)
        _fast_samples(site, pots, age)
        finish_records(site, pots, days)
    table = dict(reports(pots, 0))["daily"]
    pyarrow.csv.write_csv(table.set_column(1, "time", [[stamp(END)[:10]] * pots]), folder / "next-day.csv")
    return site
