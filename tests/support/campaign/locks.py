"""Locks a site's database against its service. A paused service may have the lock itself, and then keeps it."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from smeltwise.storage.records.tables import AuditRecord
from support.plc import eventually

WRITE_BYTE = 120  # of SQLite's -shm file, which a writer locks
TABLE = AuditRecord.__tablename__


def _wait_for(lock, held_by, process, seconds):
    eventually(lambda: lock() or (process.status() == psutil.STATUS_STOPPED and held_by(process)), seconds)


@contextmanager
def locked_sqlite(path, service, seconds=60):
    def lock():
        try:
            return connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise

    def held_by(process):
        inode = Path(f"{path}-shm").stat().st_ino
        locks = (line.split()[-5:] for line in Path("/proc/locks").read_text().splitlines())
        return any(
            (kind, pid) == ("WRITE", str(process.pid)) and int(first) <= WRITE_BYTE <= int(last)
            for kind, pid, file, first, last in locks
            if file.endswith(f":{inode}")
        )

    with closing(sqlite3.connect(path, min(seconds, 5), isolation_level=None)) as connection:
        _wait_for(lock, held_by, service, seconds)
        yield


@contextmanager
def locked_postgres(url, service, seconds=60):
    import psycopg

    def lock():
        try:
            return connection.execute(f"LOCK TABLE {TABLE}")
        except psycopg.errors.LockNotAvailable:
            connection.rollback()

    def held_by(process):
        holders = connection.execute(
            "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid) "
            f"WHERE granted AND relation = '{TABLE}'::regclass"
        )
        return {port for (port,) in holders} & {link.laddr.port for link in process.net_connections("tcp")}

    with psycopg.connect(url, options=f"-c lock_timeout={min(seconds, 5)}s") as connection:
        _wait_for(lock, held_by, service, seconds)
        yield
