"""The arguments that several commands share, and how their input and output is handled."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from juryrank.errors import JuryError, JuryWarning
from juryrank.fitting.methods import METHODS
from juryrank.terminal import tell

if TYPE_CHECKING:
    import polars as pl

    from juryrank.judgements import Judgements, Labels
    from juryrank.printing import Printable
    from juryrank.reading.streaming import Stream

Files = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Verdicts or ratings: files, folders, run stores, or -."),
]
Method = Annotated[str, Option(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")]
LabelFile = Annotated[
    str | None, Option(metavar="FILE", help="People's labels: item scores, or pairs with p.")
]
Ridge = Annotated[
    float | None, Option(help="Keeps undefeated items finite; 0 is the exact estimate.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=YOURS", help="Name a column, as in a=left. May be repeated."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of files that are not UTF-8.")
]
Engine = Annotated[str, Option(metavar="NAME", help="local, or ray for a Ray cluster.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Out = Annotated[
    Path | None,
    Option(metavar="FILE", help="Also write to .json, .csv, .tsv, .jsonl, .parquet or .md."),
]
Rows = Annotated[int, Option(min=1, help="How many rows of each table to print.")]


def check_outputs(inputs: list[str | None], *outputs: Path | None) -> None:
    """Refuse, before any work is done, to write where that would fail or destroy an input."""
    from juryrank.exporting import check_destination

    for output in filter(None, outputs):
        check_destination(output)
        refuse_overwriting(inputs, output)


def refuse_overwriting(inputs: list[str | None], output: Path) -> None:
    sources = (Path(name).expanduser() for name in inputs if name)
    if output.exists() and any(path.exists() and path.samefile(output) for path in sources):
        raise JuryError(f"cannot write {output}: it is one of the input files")


def column_mapping(columns: list[str] | None) -> dict[str, str] | None:
    for column in columns or ():
        if "=" not in column:
            raise JuryError(f"--column takes OURS=YOURS, as in a=left, not {column!r}")
    return dict(column.split("=", 1) for column in columns) if columns else None


def read_files(files: list[str], columns: list[str] | None, encoding: str | None) -> Judgements:
    """Read the verdicts, and say what was read."""
    from juryrank.reading import read

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", JuryWarning)  # the notes say the same
        judgements = read(*files, columns=column_mapping(columns), encoding=encoding)
    for note in judgements.notes:
        tell(note)
    return judgements


def open_files(
    files: list[str], columns: list[str] | None, encoding: str | None
) -> Judgements | Stream:
    """Like `read_files`, but leave very large Parquet files to be streamed."""
    from juryrank.reading.streaming import stream

    if large := stream(files, column_mapping(columns)):
        tell(*large.notes)
        return large
    return read_files(files, columns, encoding)


def read_people(file: str | None, encoding: str | None) -> Labels | None:
    """Read labels or gold. `--column` is for the verdicts alone."""
    from juryrank.reading import read_labels

    return None if file is None else read_labels(file, encoding=encoding)


def deliver(
    shown: Printable,
    document: Callable[[], dict[str, Any]],
    table: pl.DataFrame,
    json: bool,
    out: Path | None,
    rows: int,
) -> None:
    """Print tables or the document; write the document to a .json file, the table to any other."""
    if out is not None:
        from juryrank.printing import save

        save(document, table, out)
        tell(f"Wrote {out}.")
    if json:
        from juryrank.exporting import to_json

        print(to_json(document()))
    else:
        print(shown.to_text(rows))
