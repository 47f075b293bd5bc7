"""The run store: one SQLite file that is a run's log, its cache and its resume point."""

from juryrank.store.accounts import FAILED, Key
from juryrank.store.database import connect
from juryrank.store.ledger import Failure, Reply, Store

__all__ = ["FAILED", "Failure", "Key", "Reply", "Store", "connect"]
