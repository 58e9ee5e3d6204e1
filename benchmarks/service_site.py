"""A line of simulated pots with the four pot advisors, as its service leaves it shortly before midnight.

Twelve pots of design B are repeated to fill the line, and their day to fill the history.
The models are the demo's, and one trained for `voltage`.
"""

import shutil
import tempfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import tomlkit

import service_feed
import smeltwise_twin
from service_played import AHEAD, MIDNIGHT, SIMULATED, START
from smeltwise import Site
from smeltwise.host import DAY, HOUR, load_config, split_column
from smeltwise.learning.findings import Findings
from smeltwise.learning.review import SCORED_DAYS
from smeltwise.learning.training import train
from smeltwise_twin.pots.coarse import CoarseLine
from smeltwise_twin.pots.line import PotLine
from smeltwise_twin.pots.spec import LineSpec

MODELS = Path(smeltwise_twin.__file__).parent / "demo" / "shipped"
ADVISORS = (
    "anode_effect",
    "alumina",
    "cf4",
    "voltage",
)  # reviewed in this order; the first takes most memory
SEGMENTS = (15, 240, 3840)  # seconds in a segment of each tier, as the service merges them
ANALYSED = 12  # pots


def add_options(parser):
    parser.add_argument("--pots", type=int, default=360)
    parser.add_argument("--hours", type=int, default=24, help="of history at one sample a second")
    parser.add_argument("--dir", type=Path, help="keeps the site for the next run")


@contextmanager
def copied_site(options):
    """The folder of a site that a run may change, and its number of pots."""

    def copy(source, target):
        return (
            Path(target).hardlink_to(source) if source.endswith(".parquet") else shutil.copy(source, target)
        )

    with tempfile.TemporaryDirectory(dir=options.dir and options.dir.absolute().parent) as scratch:
        made, run = options.dir or Path(scratch) / "made", Path(scratch) / "run"
        if not (made / "ahead.npz").exists():
            make_site(made, options.pots, options.hours)
        shutil.copytree(made, run, copy_function=copy)
        yield run, len(load_config(run / "smeltwise.toml").groups["line"].assets)


def traces(seconds):
    """The fast signals' names, and their values: signals x pots x 3 s steps."""
    line = PotLine(LineSpec("B", pots=SIMULATED, seed=9100, outages_per_day=0, life_cycle=False))
    frame = pa.concat_tables(chunk.fast for chunk in line.run(line.time + seconds)).to_pandas()
    frame = frame.sort_values(["asset", "time"]).drop(columns=["asset", "time"])
    return line.spec, list(frame), frame.to_numpy(np.float32).T.reshape(frame.shape[1], SIMULATED, -1)


def make_site(folder, pots, hours):
    past = hours * HOUR
    spec, columns, values = traces(min(past, DAY) + AHEAD)
    tables = tomlkit.parse(service_feed.write_site(folder, pots).read_text()).unwrap()
    signals = {
        name: "{asset}." + name + "[{index}]" * bool(index) for name, index in map(split_column, columns)
    }
    tables["groups"]["line"] |= {"properties": dict(spec.properties), "tags": signals, "outputs": {}}
    tables["advisors"] = {name: {"mode": "advise"} for name in ADVISORS}
    (folder / "smeltwise.toml").write_text(tomlkit.dumps(tables))
    site = Site.open(folder / "smeltwise.toml")
    import_days(site, pots)
    versions = {"voltage": train(site, "voltage", 0, MIDNIGHT - DAY).card.version}
    versions |= {name: site.models.adopt(next((MODELS / name).iterdir())).version for name in ADVISORS[:-1]}
    for name, version in versions.items():
        site.models.activate(site.config.advisor(name).advisor, version)
        # Reviewed today, and old enough that the next review also scores it.
        Findings(model=version, since=START - SCORED_DAYS * DAY, time=START).write(site.data_dir, name)
    record(site, pots, past, columns, values)
    import_measurements(site, pots, past)
    site.close_days()
    np.savez(folder / "ahead.npz", columns=columns, values=values[..., -AHEAD // 3 :])


def import_days(site, pots):
    days = CoarseLine(LineSpec("B", pots=pots, seed=9100, start=MIDNIGHT - 21 * DAY))
    with site.history.writing("import") as writer:
        for _ in range(20):
            daily = days.step().daily
            numbers = daily["asset"].cast(pa.string()).cast(pa.int64()).to_numpy() - 100
            writer.add(
                daily.set_column(daily.column_names.index("asset"), "asset", pa.array(numbers.astype(str)))
            )
        writer.whole_days()


def import_measurements(site, pots, past):
    """Made up, so that the reviews have something to score: bath samples, an analyser and anode effects."""
    chance = np.random.default_rng(0)

    def rows(count, every):
        times = np.arange(START - HOUR, START - past, -every)[::-1]
        return {
            "asset": np.repeat(np.arange(1, count + 1), len(times)).astype(str),
            "time": np.tile(times, count),
        }

    samples, minutes = rows(pots, DAY), rows(min(pots, ANALYSED), 60)
    effects = rows(pots // 2, 2 * DAY)
    emitting = minutes["time"] % (2 * HOUR) < HOUR // 3
    with site.history.writing("import") as writer:
        writer.add(pa.table(samples | {"alumina_sample": chance.uniform(2, 3, len(samples["time"]))}))
        writer.add(pa.table(minutes | {"cf4_measured": emitting * chance.uniform(50, 300, len(emitting))}), 1)
        writer.add(pa.table(effects | {"anode_effect": np.ones(len(effects["time"]))}), 2)


def record(site, pots, past, columns, values):
    """Fast samples of each second, held ones of each hour, and made-up estimates.

    The service's largest merge is due a few minutes after START.
    """
    edges = [*range(past - 15 * SEGMENTS[1], 0, -SEGMENTS[2]), 0][::-1]
    edges += range(edges[-1] + SEGMENTS[1], past + 1, SEGMENTS[1])
    assets = pa.array([str(pot + 1) for pot in range(pots)])
    held, hourly = [name for name in columns if site.history.signal(name).pace == "held"], []

    def rows(numbers, seconds):
        time = np.tile(START - past + seconds, len(numbers))
        return {"asset": assets.take(np.repeat(numbers, len(seconds))), "time": time}

    def samples(seconds):
        for some in np.array_split(seconds, 16):
            own = values[:, :, (some - past) % min(past, DAY) // 3][:, np.arange(pots) % SIMULATED].reshape(
                len(columns), -1
            )
            table = pa.table(rows(np.arange(pots), some) | dict(zip(columns, own, strict=True)))
            hourly.append(table.select(["asset", "time", *held]).filter(table["time"].to_numpy() % HOUR == 0))
            yield table.drop_columns(held)

    def estimates(seconds):
        for setup in site.config.advisors.values():
            keys = rows(np.arange(pots), seconds[(START - past + seconds) % setup.period == 0])
            names = [output.name for output in setup.outputs if not getattr(output, "per", None)]
            yield pa.table(keys | dict.fromkeys(names, np.full(len(keys["time"]), 0.1)))

    for first, end in pairwise(edges):
        for history, tables in ((site.history, samples), (site.estimates, estimates)):
            store(history, 2 if end <= past - 15 * SEGMENTS[1] else 1, tables(np.arange(first, end)))
    with site.history.writing("kept") as writer:
        writer.add(pa.concat_tables(hourly))


def store(history, tier, tables):
    """One segment, as if it had been merged `tier` times: it takes the place of a stand-in."""
    with history.writing("live") as writer:
        writer.add(pa.table({"asset": ["1"], "time": [START], "cell_voltage": [4.0]}))
    stand_in = max(history.segments.list(), key=lambda segment: segment.sequence)
    with history.writing("live", replaces=[stand_in]) as writer:
        writer.tier = tier
        for table in tables:
            writer.add(table)
