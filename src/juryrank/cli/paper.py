from pathlib import Path
from typing import Annotated

import typer

from juryrank.cli.collect import ItemsArgument, JuryOption, StoreOption


def paper(
    data: Annotated[str, typer.Argument(help="summeval or topicalchat.")],
    items: ItemsArgument,
    gold: Annotated[Path, typer.Option(help="People's scores for the items.")],
    jury: JuryOption = Path("jury.toml"),
    store: StoreOption = Path("paper.db"),
    aspect: Annotated[
        list[str] | None, typer.Option(help="Ask only about this aspect. May be repeated.")
    ] = None,
    contexts: Annotated[
        int | None, typer.Option(min=1, help="Ask only about so many contexts.")
    ] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Ask nothing: score the contexts finished so far.")
    ] = False,
) -> None:
    """Run the paper's experiment with your jury."""
    from juryrank.paper import run_protocol, score_stored

    if stored:
        print(score_stored(data, items, gold, store))
    else:
        print(run_protocol(data, items, gold, jury, store, aspect or (), contexts))
