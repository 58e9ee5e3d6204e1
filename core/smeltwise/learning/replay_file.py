"""Writes a replay to a file. Its blocks are kept as they are done, so that one which was stopped can go on."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from importlib.metadata import version as version_of
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pyarrow import feather

from smeltwise.base.errors import SmeltwiseError
from smeltwise.base.files import BYTE_ORDER_MARK, as_text, check_replaceable, replacing
from smeltwise.base.parallel import parallel_here
from smeltwise.base.progress import track
from smeltwise.base.times import DAY, local, seconds
from smeltwise.config.changes import flattened
from smeltwise.learning.replay import Replay
from smeltwise.learning.training import require_rows
from smeltwise.site import Site

SCHEMA = pa.schema(
    [("time", pa.timestamp("ms", "UTC")), ("asset", pa.string()), ("name", pa.string())]
    + [(name, pa.float32()) for name in ("value", "low", "high")]
    + [("reason", pa.string()), ("gain", pa.float32()), ("gain_unit", pa.string())]
)
MANY_ROWS = 1_000_000  # beyond the first block; workers then start at once, and this process stays small
PIECE = 500_000  # rows that are turned into text at a time


def replay_to_file(site: Site, name: str, start: int, end: int, out: Path, version: str | None = None) -> str:
    """Write the replay as CSV or Parquet, and give a summary for the user."""
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise SmeltwiseError(f"{out}: the file name must end in .csv or .parquet")
    advisor = site.config.advisor(name).advisor
    version = version or site.models.version_for(advisor)
    replay = Replay.of(site, name, start, end, version)
    basis = _basis(site, replay, version)
    check_replaceable(out)
    with _kept_blocks(out) as folder:
        files = {block: folder / f"{basis}-{block.start}-{block.stop}.block" for block in replay.blocks()}
        _remove(set(folder.glob("*.block")) - set(files.values()))
        missing = [(block, file) for block, file in files.items() if not file.exists()]
        later = sum(len(block) for block, _ in missing[1:]) * len(replay.data.assets)
        work = parallel_here(partial(_keep, replay), missing, long=later > MANY_ROWS)
        list(
            track(work, "Replaying", len(missing)) if len(missing) > 1 else work
        )  # one shows its own progress
        blocks = replay.rows(map(_kept, track(files.values(), "Writing")))
        with replacing(out) as draft:
            write = _write_parquet if out.suffix.lower() == ".parquet" else partial(_write_csv, site.zone)
            if not (rows := sum(write(blocks, draft))):
                _remove(files.values())
                period = 400 * seconds(advisor.every) + 30 * DAY
                require_rows(site.dataset(name, start, min(end, start + period)))
        _remove(files.values())
    summary = f"Wrote {rows:,} rows to {out}, from {site.origin(start, end)} data"
    if version is not None:
        card = site.models.card(name, version)
        summary += f" and model {version}, which learnt from {card.origin} data"
        if start < card.seen_to and end > card.data_from.timestamp():
            summary += (
                f". It has seen the data up to {local(card.seen_to, site.zone)}: only later rows test it"
            )
    if done := len(files) - len(missing):
        summary += f". {done / len(files):.0%} of the work was kept from a replay that had been stopped"
    return summary + "."


def _basis(site: Site, replay: Replay, version: str | None) -> str:
    """A hash of all that a block rests on: the imports of its period, the config, the model and the plugin's code."""
    advisor = replay.advisor
    card = version and site.models.card(advisor.name, version)
    imports = [each.id for each in site.imports(end=int(replay.data.end.astype(int)))]
    about = version_of("smeltwise"), advisor.name, flattened(site.config), replay.data.assets, card, imports
    module = sys.modules[type(advisor).__module__.partition(".")[0]]
    code = [file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    named = [value for _, value in advisor.settings if isinstance(value, Path)]
    digest = hashlib.sha256(repr(about).encode())
    for file in (Path(getattr(module, "__file__", None) or ""), *code, *named):
        digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()[:16]


@contextmanager
def _kept_blocks(out: Path) -> Iterator[Path]:
    """A folder beside the file, which is removed once it holds nothing."""
    folder = out.with_name(f"{out.name}.unfinished")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise SmeltwiseError(f"another replay is writing {out}") from None
    except OSError as error:
        raise SmeltwiseError(f"cannot write {out}: {error.strerror or error}") from None
    with lock:
        try:
            yield folder
        except KeyboardInterrupt:
            raise SmeltwiseError("stopped. Run the same command again to go on from here") from None
        finally:
            _remove([folder / "lock"])
            with suppress(OSError):
                folder.rmdir()


def _keep(replay: Replay, item: tuple[range, Path]) -> None:
    block, file = item
    cells = replay.cells(block)
    with replacing(file) as draft:
        feather.write_feather(cells, draft, "lz4", chunksize=max(1, len(cells)))


def _kept(file: Path) -> pa.Table:
    try:
        return feather.read_table(file, use_threads=False, memory_map=False)
    except (OSError, pa.ArrowException):
        _remove([file])
        raise SmeltwiseError(f"{file} was damaged; run the same command again to make it anew") from None


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def _write_parquet(blocks: Iterable[pa.Table], path: Path) -> Iterator[int]:
    """Gives each block's number of rows. Texts go in as the codes that they are, and are read as plain texts."""
    texts = [field.name for field in SCHEMA if field.type == pa.string()]
    coded = pa.schema(
        f.with_type(pa.dictionary(pa.int32(), f.type)) if f.name in texts else f for f in SCHEMA
    )
    options = {"use_dictionary": ["time", *texts], "write_statistics": ["time"], "store_schema": False}
    with pq.ParquetWriter(path, coded, **options) as writer:
        for block in blocks:
            writer.write_table(block.cast(coded))
            yield len(block)


def _write_csv(zone: ZoneInfo, blocks: Iterable[pa.Table], path: Path) -> Iterator[int]:
    """The same. Each text is formatted once; Arrow's own writer would put every one in quotes."""

    def field(value: str | datetime) -> str:
        text = as_text(value) if isinstance(value, str) else value.astimezone(zone).isoformat()
        return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',"\r\n') else str(text)

    def formatted(column: pa.Array) -> pa.Array:
        if not isinstance(column, pa.DictionaryArray):
            return column
        texts = pa.array(map(field, column.dictionary.to_pylist()), pa.string())
        return pa.DictionaryArray.from_arrays(column.indices, texts)

    with path.open("wb") as file:
        file.write((BYTE_ORDER_MARK + ",".join(SCHEMA.names) + "\n").encode())
        for block in blocks:
            columns = [formatted(column.combine_chunks()) for column in block.columns]
            for first in range(0, len(block), PIECE):
                texts = (column[first : first + PIECE].cast(pa.string()) for column in columns)
                lines = pc.binary_join_element_wise(*texts, ",", null_handling="replace")
                file.write(
                    pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
                )
                file.write(b"\n")
            yield len(block)
