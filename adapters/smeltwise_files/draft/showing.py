"""Writes a draft beside its file, and shows the first rows as it would store them."""

import re
import time
import tomllib
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import pandas as pd

from smeltwise import Site, SmeltwiseError
from smeltwise.host import local, open_sheets, validate, write_text
from smeltwise_files.draft.writing import Draft
from smeltwise_files.importing import Unplaced
from smeltwise_files.mapping import Mapping
from smeltwise_files.reading import Reading

ROWS, COLUMNS, TABLES = 6, 8, 50


def offer_draft(site: Site, error: Unplaced, given: Mapping, save: bool = True) -> SmeltwiseError:
    """Prints the draft, and gives the error to raise. `given` holds the options of the command line."""
    file = error.file
    draft = Draft(file, site.config, given.dialect)
    options = [f'{key} = "{getattr(given, key)}"' for key in sorted(given.model_fields_set)]
    lines = [*draft.lines[:2], *options, *draft.lines[2:]]
    text = "\n".join(lines) + "\n"
    shown = [*lines, ""]
    try:
        shown += _preview(site, file, validate(Mapping, tomllib.loads(text), Path())) if draft.useful else []
    except SmeltwiseError as fault:
        shown.append(f"The draft needs a correction: {fault}")
    print(*shown, sep="\n")
    path = _save(file, text) if save else None
    cause, _, rest = str(error).partition("; its header has")  # the draft has just shown the header
    told = (
        cause,
        *re.findall(r"It was read as .*`encoding`", rest),
        "Nothing was stored. To read this file:",
        f"  1. Check and correct the draft above{f', in {path}' if path else ', and save it as a file'}",
        f"  2. Run the command again with --mapping {path or 'FILE'}",
    )
    return SmeltwiseError("\n".join(told))


def _save(file: Path, text: str) -> Path | None:
    """Never over a file that someone may have edited."""
    for folder in (file.parent, Path()):
        paths = (folder / f"{file.stem}{f'-{n}' * (n > 1)}.mapping.toml" for n in count(1))
        try:
            path = next(path for path in paths if not path.exists() or path.read_bytes() == text.encode())
            write_text(path, text)
        except (SmeltwiseError, OSError):
            continue
        return path
    return None


def _preview(site: Site, file: Path, mapping: Mapping) -> Iterator[str]:
    reading = Reading(site, mapping, int(time.time()))
    sheets = open_sheets(file, mapping.header_names, reading.dialect)
    tables = [
        table for table, _ in islice(reading.file(str(file), file.stem, sheets, lambda share: None), TABLES)
    ]
    tables = tables or [table for table, whole_days in islice(reading.finish(), TABLES) if whole_days]
    if not tables:
        return
    rows = pd.concat([table.slice(0, ROWS).to_pandas().astype({"asset": str}) for table in tables])
    rows = rows.groupby(["time", "asset"]).last().head(ROWS).iloc[:, :COLUMNS].reset_index()
    rows["time"] = [local(moment, site.zone) + f":{moment % 60:02}" for moment in rows["time"]]
    units = {name: site.history.signal(name).unit for name in rows.columns[2:]}
    yield f"With it, the first rows would be stored as follows, in {site.zone.key}:"
    named = rows.rename(columns={name: f"{name} ({unit})" for name, unit in units.items() if unit})
    yield named.to_string(index=False, na_rep="", float_format="{:.6g}".format)
