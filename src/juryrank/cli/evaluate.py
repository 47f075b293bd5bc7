from typing import Annotated

from typer import Option

from juryrank.cli import options


def evaluate(
    files: options.Files,
    gold: Annotated[str, Option(metavar="FILE", help="People's item scores, or pairs with p.")],
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Fit only these; the first is the baseline. May be repeated."),
    ] = None,
    by_aspect: Annotated[bool, Option("--by-aspect", help="Give a row for each aspect.")] = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
    out: options.Out = None,
    rows: options.Rows = 40,
) -> None:
    """Compare every method and every single judge with people's labels."""
    from juryrank import evaluation
    from juryrank.printing import Sections

    options.check_outputs([*files, gold], out)
    judgements = options.read_files(files, column, encoding)
    people = options.read_people(gold, encoding)
    assert people is not None
    comparison = evaluation.evaluate(judgements, people, methods=method)
    table = comparison.by_aspect if by_aspect else comparison.table
    shown = Sections(comparison.sections(by_aspect))
    options.deliver(shown, comparison.to_dict, table, json, out, rows)
