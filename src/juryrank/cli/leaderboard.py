from dataclasses import replace
from typing import Annotated

from typer import Option

from juryrank.cli import options
from juryrank.fitting.methods import DEFAULT_METHOD


def leaderboard(
    files: options.Files,
    method: options.Method = DEFAULT_METHOD,
    labels: options.LabelFile = None,
    intervals: Annotated[bool, Option(help="Work out 95% intervals and rank ranges.")] = True,
    elo: Annotated[bool, Option("--elo", help="Give scores on the Elo scale.")] = False,
    versus: Annotated[
        bool, Option("--versus", help="Add the probability that each system beats each other.")
    ] = False,
    length_control: Annotated[
        bool, Option("--length-control", help="Score as if all answers were equally long.")
    ] = False,
    keep_self_preference: Annotated[
        bool, Option("--keep-self-preference", help="Let judges favour their own answers.")
    ] = False,
    ridge: options.Ridge = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    engine: options.Engine = "local",
    json: options.Json = False,
    out: options.Out = None,
    rows: options.Rows = 40,
) -> None:
    """Rank the systems over all contexts, with intervals."""
    from juryrank import ranking
    from juryrank.printing import Section, Sections, without_constants

    options.check_outputs([*files, labels], out)
    board = ranking.leaderboard(
        options.open_files(files, column, encoding),
        method,
        labels=options.read_people(labels, encoding),
        intervals=intervals,
        length_control=length_control,
        remove_self_preference=not keep_self_preference,
        ridge=ridge,
        engine=engine,
    )
    extra = {"versus": board.versus()} if versus else {}
    if elo:
        board = replace(board, items=board.elo())
    duels = [Section("Head to head", without_constants(x, "aspect")) for x in extra.values()]
    shown = Sections(board.sections() + duels)
    options.deliver(shown, lambda: board.to_dict() | extra, board.items, json, out, rows)
