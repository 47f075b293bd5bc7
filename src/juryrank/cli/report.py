from pathlib import Path
from typing import Annotated

from typer import Option

from juryrank.cli import options
from juryrank.terminal import tell


def report(
    files: options.Files,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    gold: Annotated[
        str | None, Option(metavar="FILE", help="People's labels to mark methods and judges by.")
    ] = None,
    labels: options.LabelFile = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Write one HTML page: who wins, how sure that is, and whom to trust."""
    from juryrank import reporting
    from juryrank.exporting import check_destination

    check_destination(out, reporting.SUFFIXES)
    options.refuse_overwriting([*files, gold, labels], out)
    judgements = options.read_files(files, column, encoding)
    people = {"gold": gold, "labels": labels}
    read = {role: options.read_people(file, encoding) for role, file in people.items()}
    tell(f"Wrote {reporting.report(judgements, out, **read)}.")
