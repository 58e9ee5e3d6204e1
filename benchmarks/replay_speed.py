"""The CPU time and memory of `smeltwise replay`, beside those of another installed version.

    python benchmarks/replay_speed.py --against /path/to/other/.venv/bin/python

Both versions import the same simulated files, train on the same earlier days of other pots, and replay on all cores.
The time is that of the whole command with its workers. Target: at most a third of version 0.1.0's.
The second half's cost is the whole less a replay of half the period. It leaves out the start, as a year nearly does.
"""

import argparse
import resource
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

ADVISORS = ("anode_effect", "alumina", "cf4")
FIRST_DAY = datetime(2026, 2, 1, tzinfo=UTC)
YEAR = 360 * 365  # pot-days


def run(python, folder, *arguments):
    """CPU seconds, seconds on the clock, and the most MB that the command or a worker held."""
    before, started, most = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    used = {}  # a worker that nobody waited for is missing from getrusage
    with tempfile.TemporaryFile("w+") as output:
        command = [python, "-m", "smeltwise", *map(str, arguments)]
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                for each in (process, *process.children(recursive=True)):
                    most, used[each.pid] = max(most, each.memory_info().rss), sum(each.cpu_times()[:2])
            time.sleep(0.2)
        if process.returncode:
            output.seek(0)
            raise SystemExit(output.read())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return max(cpu, sum(used.values())), time.monotonic() - started, most / 1e6


def generated(folder, *options):
    if not folder.exists():
        run(sys.executable, folder.parent, "twin", "generate", "--out", folder, *options)
    return folder


def imported(python, files, folder):
    if not (folder / "data").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(files / "smeltwise.toml", folder)
        run(python, folder, "import", *sorted(files.glob("*.parquet")))
    return folder


def site(python, folder, school, line):
    trained, replayed = (
        imported(python, school, folder / "school"),
        imported(python, line, folder / line.name),
    )
    for name in ADVISORS:
        if not (trained / "data" / "models" / name).exists():
            run(python, trained, "train", name)
    shutil.copytree(trained / "data" / "models", replayed / "data" / "models", dirs_exist_ok=True)
    return replayed


def compare(advisor, pythons, sites, options, out):
    def replay(name, days):
        end = FIRST_DAY + timedelta(days)
        arguments = "replay", advisor, "--model", 1, "--to", f"{end:%Y-%m-%d %H:%M}", "--out", out
        measured = run(pythons[name], sites[name], *arguments)
        out.unlink()
        return measured

    pot_days, whole, further = options.pots * options.days, [], []
    for name in pythons:
        replay(name, 0.1)  # compiles, and derives the daily figures
        (half, _, half_memory), (cpu, clock, memory) = (
            replay(name, options.days / 2),
            replay(name, options.days),
        )
        whole.append(cpu / pot_days)
        further.append(2 * (cpu - half) / pot_days)
        print(
            f"{advisor}, {name}: {whole[-1]:.4f} CPU s a pot-day, {further[-1]:.4f} for each in the second half; "
            f"{memory:.0f} MB in the largest process, {half_memory:.0f} MB for half the period; "
            f"at this pace a year of 360 pots takes {clock / pot_days * YEAR / 3600:.1f} h",
            flush=True,
        )
    if options.against:
        ratios = (
            f"{whole[0] / whole[1]:.3f} (target 0.333), and {further[0] / further[1]:.3f} for the second half"
        )
        print(f"{advisor}: ratio {ratios}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", help="the Python of the other version")
    parser.add_argument("--pots", type=int, default=360)
    parser.add_argument("--days", type=int, default=4)
    parser.add_argument("--advisors", nargs="*", default=ADVISORS)
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the sites for the next run")
    options = parser.parse_args()
    pythons = {"this version": sys.executable} | ({"the other": options.against} if options.against else {})
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        school = generated(folder / "school", "--pots", 24, "--days", 10, "--seed", 1, "--fault-rate", 2)
        size = "--pots", options.pots, "--days", options.days, "--seed", 2, "--from", FIRST_DAY.date()
        line = generated(folder / f"{options.pots}x{options.days}", *size)
        sites = {name: site(python, folder / name, school, line) for name, python in pythons.items()}
        for advisor in options.advisors:
            compare(advisor, pythons, sites, options, Path(scratch) / f"{advisor}.{options.format}")


if __name__ == "__main__":
    main()
