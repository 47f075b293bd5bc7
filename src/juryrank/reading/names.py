"""Names: always text, and the same however a file pads or spells their spaces and accents."""

import polars as pl

from juryrank.exporting import FORMULA_START
from juryrank.reading.table import Table, is_blank, may_be_blank

_PADDING = r"[\s\x00\u200b\ufeff]+"


def as_text(table: Table, column: str) -> pl.Series:
    cells = table[column]
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        table.refuse(cells.is_not_null(), column, "{} is neither text nor a number")
        return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def tidy_names(table: Table, *columns: str) -> None:
    """Make names text. Those from text files also lose their padding, and blanks become null."""
    table.assign(**{column: as_text(table, column) for column in columns})
    if table.sheet.medium == "typed":
        return
    found = table.frame.select(pl.col(columns).unique().implode())
    for column in columns:
        typed = found[column][0]
        tidy = _tidy(typed, table.sheet.medium == "cells")
        if not tidy.equals(typed):
            table.assign(**{column: table[column].replace(typed, tidy)})
        table.distinct[column] = tidy


def _tidy(names: pl.Series, from_cells: bool) -> pl.Series:
    if from_cells:  # the parser takes quotes that follow a space for part of the name
        names = names.str.replace(r'^ +"(.*)" *$', "$1")
    names = names.str.replace_all(f"^{_PADDING}|{_PADDING}$", "")
    names = names.str.replace_all(r"\p{Zs}", " ").str.normalize("NFC")
    if from_cells:
        names = names.str.replace(f"^'({FORMULA_START})", "$1")
    return names.replace("", None)


def require_names(table: Table, *columns: str) -> None:
    """Tidy those of the name columns that the table has, and refuse a missing name."""
    columns = tuple(column for column in columns if column in table)
    tidy_names(table, *columns)
    for column in columns:
        if may_be_blank(table.distinct.get(column, table[column])):
            table.refuse(is_blank(table[column]), column, "the name is missing")
