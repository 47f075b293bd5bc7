"""The run store: one SQLite file that is a run's log, its cache and its resume point."""

from juryrank.store.database import connect
from juryrank.store.ledger import Failure, Key, Reply, Store

__all__ = ["Failure", "Key", "Reply", "Store", "connect"]
