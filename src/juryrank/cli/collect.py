from pathlib import Path
from typing import Annotated, Any

import typer

from juryrank.cli import options
from juryrank.terminal import format_table, tell

ItemsArgument = Annotated[
    Path, typer.Argument(help="A file with context, context_text, item and text.")
]
StoreOption = Annotated[Path, typer.Option(help="The file that keeps the replies.")]
JuryOption = Annotated[Path, typer.Option(help="The judges, and what to ask them.")]


def collect(
    items: ItemsArgument,
    jury: JuryOption = Path("jury.toml"),
    store: StoreOption = Path("run.db"),
    baseline: Annotated[
        str | None, typer.Option(help="Compare each item only with the item of this name.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="CALLS", help="Choose at most this many calls, the store's included."),
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(help="The same for their cost, by the judges' prices.")
    ] = None,
    goal: Annotated[
        str, typer.Option(help="What to spend on: each context's order or top, or the leaderboard.")
    ] = "order",
    top: Annotated[int | None, typer.Option(help="Only this many first places matter.")] = None,
    confidence: Annotated[
        float | None, typer.Option(help="Stop once the answer is this likely to be right, as 0.9.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the calls, tokens and cost, and ask nothing.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Also write the verdicts as a table.")] = None,
    engine: options.Engine = "local",
    encoding: options.Encoding = None,
) -> None:
    """Ask a jury to compare texts, and store its verdicts."""
    import polars as pl

    from juryrank import collecting
    from juryrank.exporting import check_destination, write_table
    from juryrank.reading import read_items

    texts = read_items(items, encoding=encoding)
    choice: dict[str, Any] = {"baseline": baseline, "budget": budget, "max_cost": max_cost}
    choice |= {"goal": goal, "top": top, "confidence": confidence}
    if dry_run:
        costs = collecting.estimate(texts, jury, store, **choice)
        if costs["cost"].is_null().all():
            costs = costs.drop("cost")
        total = costs.select(pl.lit("total").alias("judge"), pl.exclude("judge").sum())
        print(format_table(pl.concat([costs, total]), max_rows=costs.height + 1))
        return
    if out:
        check_destination(out)
    try:
        verdicts = collecting.collect(texts, jury, store, engine=engine, **choice)
    except KeyboardInterrupt:
        tell(f"Interrupted. The verdicts so far are in {store}; run again to ask for the rest.")
        raise
    if out:
        write_table(verdicts.table, out)
    command = "leaderboard" if goal == "leaderboard" else "rank"
    tell("\n".join([*verdicts.notes, f"Next: juryrank {command} {store}"]))
