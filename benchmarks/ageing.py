"""What commands and pages cost on a site of ten years, beside a new one. The target is at most 1.5 times.

python benchmarks/ageing.py [--dir FOLDER] [--postgres] [--only pages|PATTERN]   # about 5 GB; FOLDER keeps the sites

The old site has 3,650 daily imports and five million audit records. The new one has a year in one import, and has run
for four weeks. Its first week stands against the old site's week of eight years ago.
"""

import argparse
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import psutil

import site_jobs
from aged_site import COLUMNS, USUAL, aged_site, configure, finish_records, first_days, first_tables
from smeltwise import Site
from smeltwise.storage.records.head import Head, write_head

NEW, TARGET = 28, 1.5


def on_postgres(site: Site, folder: Path, pots: int, age: int) -> Site:
    """The same site, with its records copied to a server that lasts for this run."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.postgres import postgres

    copy = configure(folder, pots, postgres().new_database())
    site_jobs.servers[:] = [
        psutil.Process(int((postgres().folder / "data/postmaster.pid").read_text().split()[0]))
    ]
    for name in ("history", "estimates", "models"):
        shutil.copytree(site.data_dir / name, copy.data_dir / name)
    shutil.copy(site.config.path.with_name("next-day.csv"), folder)
    with first_tables(copy) as database, closing(sqlite3.connect(site.data_dir / "smeltwise.db")) as source:
        with database.store.engine.begin() as connection:
            for table, names in COLUMNS.items():
                cursor = connection.connection.cursor()
                with cursor.copy(f"COPY {table} ({', '.join(names)}) FROM STDIN") as rows:
                    for row in source.execute(f"SELECT {', '.join(names)} FROM {table}"):
                        rows.write_row(row)
        last = source.execute("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1").fetchone()
        write_head(database.head_file, Head(*last))
    finish_records(copy, pots, range(-age, 0))
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dir", type=Path)
    parser.add_argument("--days", type=int, default=3650)
    parser.add_argument("--pots", type=int, default=USUAL)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--only", default="", help="pages, or a pattern of commands")
    options, ratios = parser.parse_args(), {}

    def show(name: str, times: Sequence[float]) -> None:
        ratios[name] = times[1] / times[0]
        print(f"{name:70}{times[0]:8.3f}{times[1]:8.3f}{ratios[name]:7.2f}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        sites: list[Site] = []
        for age in (NEW, options.days):
            name = f"{options.pots}-pots-{age}-days"
            site = aged_site((options.dir or Path(scratch)).absolute() / name, options.pots, age, *sites)
            sites.append(
                on_postgres(site, Path(scratch) / f"{name}-pg", options.pots, age)
                if options.postgres
                else site
            )
        weeks = dict(
            zip(("recent", "old"), zip(first_days(NEW), first_days(options.days), strict=True), strict=True)
        )
        print(f"{'Simulated, in CPU seconds':70}{'new':>8}{'old':>8}{'ratio':>7}")
        site_jobs.time_commands(sites, weeks, show, only=options.only)
        if "pages" in options.only or not options.only:
            site_jobs.time_pages(sites, weeks, show)
    over = [name for name, ratio in ratios.items() if not ratio <= TARGET]
    print(
        f"{len(ratios) - len(over)} of {len(ratios)} are within {TARGET} times. Over it: {'; '.join(over) or 'none'}"
    )


if __name__ == "__main__":
    main()
