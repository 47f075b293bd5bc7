"""A winner, given as a side or as an item's name, turned into the probability that `a` won."""

import polars as pl

from juryrank.reading.names import tidy_names
from juryrank.reading.headers import plain
from juryrank.reading.table import Table

WINNER_COLUMNS = ("winner", "winner_name", "winner_side")
_NOUNS = ("model", "item", "output", "response", "answer", "assistant", "option", "system")
_TIES = (
    "tie", "tied", "draw", "equal", "same", "even", "both", "neither", "=", "a=b", "b=a",
    "tie (bothbad)", "tie (both good)", "tie (inconsistent)", "both bad", "both good",
    "equally good", "equally bad", "no preference",
)  # fmt: skip
_ADVICE = "Use a, b, left, right, tie, or the name of one of the row's two items"


def winners(table: Table, column: str) -> pl.Series:
    """Return 1, 0 or 0.5 for each row, or null where the cell is empty."""
    tidy_names(table, column)
    said = table[column]
    words = table.distinct.get(column, said).unique().drop_nulls().to_list()
    meanings = _meanings(table, words)
    by_side = said.replace_strict(meanings, default=None, return_dtype=pl.Float64)
    by_name = _by_name(table, said, by_side)
    given = said.is_not_null()
    sides_fit, names_fit = (not (given & p.is_null()).any() for p in (by_side, by_name))
    if column == "winner_name" or (column == "winner" and names_fit and not sides_fit):
        p = by_name
    elif column != "winner" or (sides_fit and not names_fit):
        p = by_side
    else:
        table.refuse(
            by_side != by_name,
            column,
            "{} could be the winner's name or the side on which it was shown. "
            "Call the column 'winner_name' or 'winner_side'",
        )
        p = by_name.fill_null(by_side)
    table.refuse(given & p.is_null(), column, f"unknown winner {{}}. {_ADVICE}")
    return p


def _meanings(table: Table, words: list[str]) -> dict[str, float | None]:
    known = dict.fromkeys(map(plain, _TIES), 0.5)
    for p, letter, digit, *others in (
        (1.0, "a", "1", "left", "first", "a>b", "b<a"),
        (0.0, "b", "2", "right", "second", "b>a", "a<b"),
    ):
        nouns = [noun + side for noun in _NOUNS for side in (letter, digit)]
        header = plain(table.headers.get(letter, letter))
        known |= dict.fromkeys([header, letter, f"{letter}wins", *others, *nouns], p)
    meanings = {word: known.get(plain(word)) for word in words}
    if "2" in words:  # without a 2, a 1 could as well be the second of 0 and 1
        meanings |= {"1": 1.0, "2": 0.0}
    return meanings


def _by_name(table: Table, said: pl.Series, by_side: pl.Series) -> pl.Series:
    return pl.select(
        pl.when(said == table["a"])
        .then(1.0)
        .when(said == table["b"])
        .then(0.0)
        .when(by_side == 0.5)
        .then(0.5)
    ).to_series()
