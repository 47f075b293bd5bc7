from pathlib import Path
from typing import Annotated

from typer import Option

from juryrank.cli import options
from juryrank.terminal import tell


def diagnose(
    files: options.Files,
    labels: options.LabelFile = None,
    by_aspect: Annotated[
        bool, Option("--by-aspect", help="Give a row for each judge and aspect.")
    ] = False,
    contested: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the pairs that deserve a label, for --labels."),
    ] = None,
    most_contested: Annotated[int, Option(min=1, help="How many pairs --contested gets.")] = 50,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
    out: options.Out = None,
    rows: options.Rows = 40,
) -> None:
    """Measure each judge's consistency and biases, and advise on the jury."""
    from juryrank import diagnostics
    from juryrank.diagnostics.contested import write_for_labelling
    from juryrank.printing import Sections

    options.check_outputs([*files, labels], out, contested)
    judgements = options.read_files(files, column, encoding)
    people = options.read_people(labels, encoding)
    advice = diagnostics.advise(judgements, labels=people, most_contested=most_contested)
    if contested is not None:
        write_for_labelling(advice.contested, contested)
        tell(f"Wrote {advice.contested.height:,} pairs to {contested}; fill in p for --labels.")
    table = advice.judges
    if by_aspect:
        table = diagnostics.diagnose(judgements, by_aspect=True, labels=people)
    shown = Sections(advice.sections(table)) if by_aspect else advice
    options.deliver(shown, lambda: advice.to_dict() | {"judges": table}, table, json, out, rows)
