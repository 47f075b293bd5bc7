from pathlib import Path
from typing import Annotated

from typer import Option

from juryrank.cli import options
from juryrank.fitting.methods import DEFAULT_METHOD
from juryrank.terminal import tell


def rank(
    files: options.Files,
    method: options.Method = DEFAULT_METHOD,
    labels: options.LabelFile = None,
    borrow: Annotated[
        bool, Option(help="Draw on how the same item names did in other contexts.")
    ] = True,
    ridge: options.Ridge = None,
    winners: Annotated[
        bool, Option("--winners", help="Show each context's winner, and how sure it is.")
    ] = False,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="Write chosen/rejected pairs for training.")
    ] = None,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Leave less certain pairs out of --pairs.")
    ] = 0.0,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    engine: options.Engine = "local",
    json: options.Json = False,
    out: options.Out = None,
    rows: options.Rows = 40,
) -> None:
    """Rank the items within each context."""
    from juryrank import ranking
    from juryrank.printing import Sections

    options.check_outputs([*files, labels], out, pairs)
    judgements = options.open_files(files, column, encoding)
    result = ranking.rank(
        judgements,
        method,
        labels=options.read_people(labels, encoding),
        borrow=borrow,
        ridge=ridge,
        engine=engine,
    )
    if pairs is not None:
        from juryrank.exporting import write_table

        preferences = result.preferences(min_confidence)
        write_table(preferences, pairs)
        tell(f"Wrote {preferences.height:,} pairs to {pairs}.")
    table = result.winners if winners else result.items
    shown = Sections(result.sections(table)) if winners else result
    options.deliver(shown, result.to_dict, table, json, out, rows)
