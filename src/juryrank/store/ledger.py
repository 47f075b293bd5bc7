"""Write what was asked and what was answered."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from juryrank.store.accounts import Accounts, Key
from juryrank.store.database import connect_writer


class Failure(StrEnum):
    """Why a call gave no verdict."""

    UNREADABLE = "unreadable"
    REFUSED = "refused"
    OVERLONG = "overlong"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Reply:
    """What one call gave: `p`, or else a `failure`.

    Attributes:
        body: The reply as it came, less any credentials.
        voted: Whether `p` was read from text, not from log-probabilities.
        mass: The probability on the two labels together, where it is known.
        detail: A short account of the failure, for people.
    """

    body: str
    p: float | None = None
    voted: bool = False
    mass: float | None = None
    failure: Failure | None = None
    detail: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0


class Store:
    """The tables of `schema.sql`. Use it from one thread at a time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.accounts = Accounts(database)

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[Self]:
        with connect_writer(path) as database:
            yield cls(database)

    def begin_run(
        self, setups: Mapping[int, str], **current: Iterable[tuple[str | int, ...]]
    ) -> None:
        """Replace the rows of the tables that describe the latest run, all or none."""
        with self._database as database:
            database.executemany("INSERT OR IGNORE INTO setups VALUES (?, ?)", setups.items())
            for table, rows in current.items():
                width = len(database.execute(f"PRAGMA table_info({table})").fetchall())
                database.execute(f"DELETE FROM {table}")
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * width)})", rows)

    def outcomes(self, setup: int, a: int) -> dict[int, bool]:
        """For each item already shown after `a`, whether the call gave a verdict."""
        query = "SELECT b, p IS NOT NULL FROM verdicts WHERE setup = ? AND a = ?"
        return dict(self._database.execute(query, (setup, a)))

    def mean_reply_tokens(self) -> dict[int, float]:
        """How long each setup's replies have been."""
        query = "SELECT setup, avg(reply_tokens) FROM replies WHERE reply_tokens GROUP BY setup"
        return dict(self._database.execute(query))

    def record(self, answered: Iterable[tuple[Key, Reply]]) -> None:
        """Commit replies. A verdict replaces a failure, and nothing replaces a verdict."""
        with self._database as database:
            for key, reply in answered:
                database.execute(
                    "INSERT INTO replies (setup, a, b, prompt_tokens, reply_tokens, failure, body) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*key, reply.prompt_tokens, reply.reply_tokens, reply.failure, reply.body),
                )
                database.execute(
                    "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (setup, a, b) DO "
                    "UPDATE SET p = excluded.p, voted = excluded.voted, failure = excluded.failure "
                    "WHERE p IS NULL",
                    (*key, reply.p, reply.voted, reply.failure),
                )
