"""Tables of pointwise ratings, long or with one column per judge."""

import re

import polars as pl

from juryrank.reading.headers import listed, plain
from juryrank.reading.names import as_text, require_names
from juryrank.reading.numerals import has_no_value, numbers
from juryrank.reading.sheet import NotATableError, Sheet
from juryrank.reading.table import ROW, Table

_NAMES = ("context", "aspect", "judge", "item")
# Columns of numbers that stand beside ratings without being any.
_NOT_RATINGS = (
    r"|unnamed\d*|column\d+|indexlevel\d+|index|row|n|no|nr|number|id|rank|count|weight|turn|year"
    r"|date|time|timestamp|seed|version|cost|price|latency|len|length|tokens|words|chars"
    r"|mean|avg|average|median|std|stdev|sum|total|min|max|text|contexttext|notes?|comments?"
)
_NOT_RATINGS_SUFFIX = (
    r"(?i)[\s_-](id|index|len|length|tokens|count|time|cost|usd|ms|s|secs?|seconds)$"
)


def adapt_long(table: Table) -> None:
    require_names(table, *_NAMES)
    table.assign(score=numbers(table, "score"))
    table.leave_out_failures(table["score"].is_null())


def rating_columns(sheet: Sheet, taken: list[str]) -> dict[str, str]:
    """Choose the columns of a wide table that may hold ratings."""
    return {
        f"_rating_{position}": header
        for position, header in enumerate(sheet.headers)
        if header not in taken
        and not re.fullmatch(_NOT_RATINGS, plain(header))
        and not re.search(_NOT_RATINGS_SUFFIX, header)
    }


def adapt_wide(table: Table) -> None:
    """Each column of numbers is a judge or, if a column names the judges, an aspect."""
    columns = [c for c in table.headers if c.startswith("_rating_") and _holds_numbers(table, c)]
    across = "aspect" if "judge" in table else "judge"
    if not columns or across in table:
        raise NotATableError(
            f"{table.sheet.name}: the column 'score' is missing, and there is no column of ratings "
            f"for each judge. Its columns are {listed(table.sheet.headers)}"
        )
    require_names(table, *_NAMES)
    table.assign(**{column: numbers(table, column) for column in columns})
    names = {column: table.headers[column].strip() for column in columns}
    table.headers = {ours: theirs for ours, theirs in table.headers.items() if ours in _NAMES}
    kept = [ROW, *table.headers]
    table.headers |= names
    table.frame = table.frame.unpivot(
        columns, index=kept, variable_name=across, value_name="score"
    ).with_columns(pl.col(across).replace(names))
    table.notes.append(f"Each of these columns is one {across}: {listed(names.values())}.")
    table.leave_out(table["score"].is_null(), "the cell is empty")


def _holds_numbers(table: Table, column: str) -> bool:
    """Go by most of the cells, so that a mistyped rating is refused, not its judge ignored."""
    if table[column].dtype.is_nested() or table[column].dtype.is_temporal():
        return False
    cells = as_text(table, column)
    given = cells.filter(~has_no_value(cells))
    numeric = given.str.contains(r"^\s*[-+−]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?%?\s*$")
    return not given.is_empty() and 2 * int(numeric.sum()) >= len(given)
