"""The items that judges are asked to compare."""

from collections.abc import Mapping

import polars as pl

from juryrank.errors import JuryError
from juryrank.judgements import DEFAULT_NAMES
from juryrank.reading.headers import Columns, listed, quote
from juryrank.reading.names import as_text, require_names
from juryrank.reading.records import column_of
from juryrank.reading.sheet import NotATableError, Sheet
from juryrank.reading.sources import Source, Walk
from juryrank.reading.table import Table

_FIELDS = {name: [name] for name in ("context", "context_text", "item", "text")}
_FIELDS["context_text"] += ["prompt", "question", "instruction"]


def read_items(
    source: Source, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Read items: `context`, `context_text`, `item`, `text` and any further columns.

    Without `context`, items with the same `context_text` share a context, numbered from 1.
    Without either, all items are in one. Numbers and booleans keep their type in further
    columns, if the source gives them one. Other empty cells are empty text.
    """
    known = Columns([_FIELDS], columns)
    walk = Walk(lambda sheet: _items_of(sheet, known), known, encoding)
    walk.run(source)
    if walk.ready or not walk.converted:
        raise JuryError("items must be a table with the columns item and text")
    if len({"context" in table for table in walk.converted}) > 1:
        raise JuryError("either all files of items have a context column, or none does")
    items = pl.concat((table.frame for table in walk.converted), how="diagonal_relaxed")
    items = _with_contexts(items)
    _check_contexts(items, walk.converted)
    further = pl.exclude(*_FIELDS, "_row")
    return items.select(*_FIELDS, further).with_columns(pl.col(pl.String).fill_null(""))


def _items_of(sheet: Sheet, known: Columns) -> Table:
    found = known.find(sheet, _FIELDS)
    if missing := [name for name in ("item", "text") if name not in found]:
        known.check_mapping(sheet)
        raise NotATableError(
            f"{sheet.name}: no column {' and '.join(map(repr, missing))}, which items need. "
            f"Its columns are {listed(sheet.headers)}"
        )
    taken = [header for name, header in found.items() if name != "context_text"]
    further = [header for header in sheet.headers if header not in taken]
    found |= {h.strip(): h for h in further if h.strip() not in ("", "_row", *_FIELDS)}
    table = Table(sheet, found)
    if table.rows == 0:
        raise NotATableError(f"{sheet.name}: there are no rows below the header")
    require_names(table, "context", "item")
    texts = [x for x in found if x in _FIELDS or not _is_quantity(table[x].dtype)]
    table.assign(**{column: _whole_text(table, column) for column in texts})
    if sheet.medium != "cells":  # where an empty answer can be told from none at all
        table.refuse(table["text"].is_null(), "text", "the text is missing")
    return table


def _is_quantity(dtype: pl.DataType) -> bool:
    """A function judge compares these, and as text 10 would be less than 9."""
    return dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean


def _whole_text(table: Table, column: str) -> pl.Series:
    nested = table[column].dtype.is_nested()
    return column_of(table[column].to_list()) if nested else as_text(table, column)


def _with_contexts(items: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("context_text")
    if "context_text" not in items.columns:
        items = items.with_columns(context_text=pl.lit(""))
        if "context" not in items.columns:
            return items.with_columns(context=pl.lit(DEFAULT_NAMES["context"]))
    if "context" not in items.columns:
        first_row = pl.col("context").min().over(text.fill_null(""))
        return items.with_row_index("context").with_columns(first_row.rank("dense").cast(pl.String))
    # People write a context's text once, beside the first of its items.
    written = text.replace("", None)
    return items.with_columns(written.fill_null(written.drop_nulls().first().over("context")))


def _check_contexts(items: pl.DataFrame, tables: list[Table]) -> None:
    text = pl.col("context_text")
    faults = items.select(
        repeated=~pl.struct("context", "item").is_first_distinct(),
        differs=text != text.first().over("context"),
    )
    start = 0
    for table in tables:
        repeated, differs = faults.slice(start, table.rows)
        if repeated.any():
            context = quote(items["context"][start + repeated.arg_true()[0]])
            table.refuse(repeated, "item", f"{{}} appears twice in the context {context}")
        table.refuse(differs, "context_text", "an earlier row gives this context another text")
        start += table.rows
