"""Names and numbers, as people type them."""

import polars as pl

from juryrank.exporting import FORMULA_START
from juryrank.reading.table import Table, is_blank, may_be_blank

NO_VALUE = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "error"]
_PADDING = r"[\s\u200b\ufeff]+"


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
    names = names.str.replace_all(f"^{_PADDING}|{_PADDING}$", "").str.normalize("NFC")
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


def has_no_value(cells: pl.Series) -> pl.Series:
    """Find the cells that are empty, or say that there is no value."""
    if cells.dtype != pl.String:
        return is_blank(cells)
    return cells.str.strip_chars().str.to_lowercase().is_in(NO_VALUE).fill_null(True)


def numbers(table: Table, column: str, *, small: bool = False) -> pl.Series:
    """Read a column of finite numbers, which are null where a cell has no value.

    `small` says that none reaches 1,000, so that a comma or point can only be a decimal mark.
    """
    cells = table[column]
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = as_text(table, column)
    values = cells.cast(pl.Float64, strict=False)
    # Where semicolons part the cells, 1.234 may well be a thousand and more.
    doubtful = table.sheet.separator == ";" and not small
    if cells.dtype == pl.String and (doubtful or values.null_count() > cells.null_count()):
        values = _typed_numbers(table, column, cells, small)
        table.refuse(values.is_null() & ~has_no_value(cells), column, "{} is not a number")
    if not values.is_finite().all():
        table.refuse(values.is_infinite(), column, "{} is not a finite number")
        values = values.fill_nan(None)
    return values


def _typed_numbers(table: Table, column: str, cells: pl.Series, small: bool) -> pl.Series:
    spellings = cells.unique().drop_nulls()
    text = (
        spellings.str.replace_all(r"^\s*[\"']|\"\s*$|\s*%\"?\s*$", "")
        .str.replace_all(r"(\d)[\s'\u2019](\d{3})\b", "$1$2")
        .str.strip_chars()
        .str.replace("−", "-", literal=True)
        .str.to_lowercase()
        .replace({"true": "1", "false": "0"})
    )
    if not small:
        decimal_marks = [mark for mark in ".," if text.str.contains(_decimal(mark)).any()]
        for mark, other in (".,", ",."):
            grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?$")
            if mark in decimal_marks or not grouped.any():
                continue
            if other in decimal_marks or text.str.contains(rf"[{mark}]\d+[{mark}]").any():
                text = text.str.replace_all(mark, "", literal=True).zip_with(grouped, text)
            elif mark == "," or table.sheet.separator == ";":
                table.refuse(
                    cells.is_in(spellings.filter(grouped).implode()),
                    column,
                    f"in {{}}, {mark!r} could mark decimals or thousands. "
                    "Save the numbers without thousands separators, or with another count of decimals",
                )
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    values = (values / 100).zip_with(spellings.str.contains("%", literal=True), values)
    return cells.replace_strict(spellings, values, default=None, return_dtype=pl.Float64)


def _decimal(mark: str) -> str:
    """Match a number in which the mark cannot be a thousands separator."""
    return (
        rf"[{mark}](\d{{1,2}}|\d{{4,}})$|^[+-]?(0?|\d{{4,}})[{mark}]|[^{mark}\d+-]\d{{3}}[{mark}]"
    )
