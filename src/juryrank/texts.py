"""The texts behind ranked items, where a run store has them."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from juryrank.reading.run_store import read_texts


def with_texts(pairs: pl.DataFrame, stores: Iterable[Path]) -> pl.DataFrame:
    """Add `prompt`, `chosen_text` and `rejected_text` to chosen/rejected pairs."""
    texts = pl.concat(read_texts(store, pairs["context"].unique()) for store in stores)
    texts = texts.unique(["context", "item"], keep="first")
    chosen = texts.select("context", chosen="item", prompt="context_text", chosen_text="text")
    rejected = texts.select("context", rejected="item", rejected_text="text")
    for role, table in (("chosen", chosen), ("rejected", rejected)):
        pairs = pairs.join(table, on=["context", role], how="left", maintain_order="left")
    return pairs
