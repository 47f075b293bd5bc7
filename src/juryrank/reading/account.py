"""The sentences that say what was read, what was left out and why."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from juryrank.reading.formats import PAIRWISE, WIDE, Format
from juryrank.reading.headers import listed
from juryrank.reading.table import Table, counted

# Counting the names in a larger Parquet file or frame would take longer than all its checks.
_COUNTED_ROWS = 200_000
_NOUNS = {
    "judge": ["judge"],
    "item": ["a", "b", "item"],
    "context": ["context"],
    "aspect": ["aspect"],
}


def what_was_read(converted: Sequence[tuple[Format, Table]]) -> list[str]:
    by_format: dict[str, list[Table]] = {}
    ignored: list[str] = []
    for format, table in converted:
        by_format.setdefault(format.name, []).append(table)
        if format.name in (PAIRWISE.name, WIDE.name) or "score" in table:
            used = {header.strip() for header in table.headers.values()} | {""}
            ignored += [header for header in table.sheet.headers if header.strip() not in used]
    notes = [
        f"Read {_sources(tables)} as {name}: {', '.join(_census(tables))}."
        for name, tables in by_format.items()
    ]
    if ignored:
        notes.append(f"Columns not used: {listed(dict.fromkeys(ignored))}.")
    return notes + list(dict.fromkeys(note for _, table in converted for note in table.notes))


def what_was_left_out(tables: Sequence[Table], passed_over: Sequence[str]) -> list[str]:
    totals = sum((table.left_out for table in tables), Counter[str]())
    losses = [
        f"Left out {counted(total, 'verdict')} of "
        f"{_sources([table for table in tables if reason in table.left_out])}: {reason}."
        for reason, total in totals.items()
    ]
    losses += [f"Passed over {refusal.partition('. ')[0]}." for refusal in passed_over[:5]]
    if len(passed_over) > 5:
        losses.append(f"Passed over {counted(len(passed_over) - 5, 'more file')}.")
    return losses


def _sources(tables: Sequence[Table]) -> str:
    names = [table.sheet.name for table in tables]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1:,} others"


def _census(tables: Sequence[Table]) -> list[str]:
    census = [counted(sum(table.rows for table in tables), "row")]
    if any(table.sheet.medium == "typed" and table.rows > _COUNTED_ROWS for table in tables):
        return census
    for noun, columns in _NOUNS.items():
        names = [
            table.distinct.get(column, table[column])
            for table in tables
            for column in columns
            if column in table
        ]
        if names:
            census.append(counted(pl.concat(names).n_unique(), noun))
    return census
