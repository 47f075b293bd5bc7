from pathlib import Path
from typing import Annotated

from typer import Option

from juryrank.cli import options


def simulate(
    contexts: int = 50,
    items: int = 6,
    judges: Annotated[int, Option(help="How many judges, with σ from 0.5 to 2.")] = 5,
    sigma: Annotated[
        list[float] | None, Option(help="One judge's σ, instead of --judges. May be repeated.")
    ] = None,
    aspects: int = 1,
    pairs: Annotated[int | None, Option(help="Random pairs per judge and context.")] = None,
    both_orders: bool = True,
    votes: Annotated[bool, Option("--votes", help="Draw winners, not probabilities.")] = False,
    ties: Annotated[float, Option(help="The share of ties.")] = 0.0,
    noise: Annotated[float, Option(help="The spread of the error in each logit.")] = 0.3,
    position_bias: Annotated[float, Option(help="The logit added for the first item.")] = 0.0,
    seed: int = 0,
    gold: Annotated[Path | None, Option(metavar="FILE", help="Write the true scores.")] = None,
    json: options.Json = False,
    out: options.Out = None,
    rows: options.Rows = 10,
) -> None:
    """Simulate a jury whose truth is known."""
    from juryrank import simulation
    from juryrank.exporting import write_table
    from juryrank.printing import Section, Sections

    options.check_outputs([], out, gold)
    jury = simulation.simulate(
        contexts,
        items,
        sigma or judges,
        aspects=aspects,
        pairs=pairs,
        both_orders=both_orders,
        votes=votes,
        ties=ties,
        noise=noise,
        position_bias=position_bias,
        seed=seed,
    )
    if gold is not None:
        write_table(jury.gold, gold)
    if out is not None:
        write_table(jury.table, out)
    shown = Sections([Section("Verdicts", jury.table), Section("True judges", jury.judges)])
    document = {"verdicts": jury.table, "items": jury.gold, "judges": jury.judges}
    options.deliver(shown, lambda: document, jury.table, json, None, rows)
