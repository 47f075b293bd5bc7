"""What a run with a budget keeps: its requests, and the round that it is in."""

import sqlite3
from collections.abc import Iterable
from importlib.resources import files

Key = tuple[int, int, int]
"""A setup's id, then the keys of the first and the second item."""

FAILED = -1.0


class Accounts:
    """The tables of `budget.sql`, which a store has only once a budget was used on it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def create(self) -> None:
        script = files(__package__).joinpath("budget.sql").read_text(encoding="utf-8")
        self._database.executescript(f"BEGIN; {script} COMMIT;")

    def outcomes(self) -> Iterable[tuple[int, int, int, float]]:
        """Every call's key, and its p or FAILED."""
        return self._database.execute(f"SELECT setup, a, b, coalesce(p, {FAILED}) FROM verdicts")

    def replies(self) -> Iterable[tuple[int, int, int, int, int]]:
        """Every reply's key, prompt tokens and reply tokens."""
        query = "SELECT setup, a, b, prompt_tokens, reply_tokens FROM replies"
        return self._database.execute(query)

    def lost_requests(self) -> Iterable[tuple[int, int, int, float]]:
        return self._database.execute("SELECT * FROM lost_requests") if self._exist else []

    def record_lost(self, key: Key, cost: float) -> None:
        with self._database as database:
            database.execute("INSERT INTO lost_requests VALUES (?, ?, ?, ?)", (*key, cost))

    def begin_round(self, purpose: int, keys: Iterable[Key], targeted: bool) -> None:
        with self._database as database:
            database.execute("DELETE FROM round")
            rows = ((purpose, *key) for key in keys)
            database.executemany("INSERT INTO round VALUES (?, ?, ?, ?)", rows)
            if targeted:
                database.execute("INSERT OR IGNORE INTO targeted SELECT setup, a, b FROM round")

    def targeted(self, setup: int) -> list[tuple[int, int]]:
        query = "SELECT a, b FROM targeted WHERE setup = ?"
        return self._database.execute(query, (setup,)).fetchall() if self._exist else []

    def note_completion(self) -> None:
        """Once every call of the run has been asked, how some were picked no longer matters."""
        if self._exist:
            with self._database as database:
                database.execute(
                    "DELETE FROM targeted WHERE setup IN (SELECT setup FROM seats) "
                    "AND a IN (SELECT key FROM item_keys) AND b IN (SELECT key FROM item_keys)"
                )

    def rest_of_round(self, purpose: int) -> list[Key]:
        """The calls that have had no reply, if the round was chosen for the same purpose."""
        query = (
            "SELECT setup, a, b FROM round LEFT JOIN verdicts USING (setup, a, b) "
            "WHERE purpose = ? AND voted IS NULL ORDER BY round.rowid"
        )
        return self._database.execute(query, (purpose,)).fetchall()

    @property
    def _exist(self) -> bool:
        return bool(self._database.execute("PRAGMA table_info(targeted)").fetchall())
