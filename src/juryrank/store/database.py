"""Open a store's file for reading, or for one writer at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from juryrank.errors import JuryError
from juryrank.terminal import tell

APPLICATION_ID = int.from_bytes(b"JURY")
FORMAT = 1


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Read one snapshot of a store, even while a run writes to it."""
    address = f"{path.resolve().as_uri()}?mode=ro"
    with _explained(path), closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
        database.execute("BEGIN")
        if _is_blank(database):
            _create(database := sqlite3.connect(":memory:"))
        _check_format(database, path)
        with closing(database):
            yield database


@contextmanager
def connect_writer(path: Path) -> Iterator[sqlite3.Connection]:
    """Create or open a store, after waiting for any other run on it to end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        _explained(path),
        _sole_writer(path),
        closing(sqlite3.connect(path, timeout=30, check_same_thread=False)) as database,
    ):
        blank = _is_blank(database)
        if not blank:
            _check_format(database, path)
        # A commit to the write-ahead log survives a killed process without waiting for the disk.
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        if blank:
            _create(database)
        try:
            yield database
        finally:
            # At rest the store is one file, which also opens in a read-only folder.
            with suppress(sqlite3.Error):
                database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")


def _is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _create(database: sqlite3.Connection) -> None:
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    database.executescript(
        f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        f"{schema} COMMIT;"
    )


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JuryError(f"{path} is an SQLite database, but not a juryrank store.")
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise JuryError(
            f"{path} has store format {found}, and this release reads up to {FORMAT}. "
            "Upgrade juryrank."
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        out_of_room = getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_FULL", "SQLITE_IOERR")
        )
        advice = " Is the disk full? Stored verdicts are safe: make room and run again."
        raise JuryError(f"Cannot use the store {path}: {error}.{advice * out_of_room}") from None


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """Hold SQLite's own lock on an empty file beside the store; it dies with the process."""
    marker = Path(f"{path.resolve()}-lock")
    lock = _try_lock(marker)
    if lock is None:
        tell(f"Another run is using {path}. Waiting for it to end.")
    while lock is None:
        time.sleep(0.2)
        lock = _try_lock(marker)
    with closing(lock):
        try:
            yield
        finally:
            with suppress(OSError):
                marker.unlink()


def _try_lock(marker: Path) -> sqlite3.Connection | None:
    lock = sqlite3.connect(marker, timeout=0)
    try:
        opened = marker.stat()
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        # The last holder may have removed the file between our opening and locking it.
        if marker.stat().st_ino == opened.st_ino:
            return lock
    except FileNotFoundError:
        pass
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
    lock.close()
    return None
