"""Tables and messages for a terminal, in which users' text stays text."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def tell(message: str) -> None:
    """Print progress, a note or an error to standard error."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def format_table(table: pl.DataFrame, max_rows: int = 40) -> str:
    """Draw the first rows of a table, and say how many more there are."""
    import polars as pl

    shown = table.head(max_rows).with_columns(
        pl.col(pl.String).map_elements(printable, return_dtype=pl.String)
    )
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=60,
        float_precision=3,
    ):
        drawn = str(shown)
    hidden = table.height - shown.height
    return drawn + (f"\n ... and {hidden:,} more rows" if hidden else "")
