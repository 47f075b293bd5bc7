from pathlib import Path
from typing import Annotated

import typer

from juryrank.errors import JuryError
from juryrank.terminal import format_table


def check(
    jury: Annotated[Path, typer.Argument(help="The judges to try.")] = Path("jury.toml"),
) -> None:
    """Try each judge on a few easy pairs, before paying for more."""
    from juryrank import collecting

    results = collecting.check(jury)
    print(format_table(results.drop("problem"), max_rows=results.height))
    if problems := results.select("judge", "problem").drop_nulls().rows():
        raise JuryError("\n".join(f"{judge}: {problem}" for judge, problem in problems))
