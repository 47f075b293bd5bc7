"""The command line. Each command imports its heavy libraries only when it runs."""

import io
import sys
import warnings

import typer

from juryrank.cli.check import check
from juryrank.cli.collect import collect
from juryrank.cli.demo import demo
from juryrank.cli.diagnose import diagnose
from juryrank.cli.evaluate import evaluate
from juryrank.cli.leaderboard import leaderboard
from juryrank.cli.paper import paper
from juryrank.cli.rank import rank
from juryrank.cli.report import report
from juryrank.cli.simulate import simulate
from juryrank.errors import JuryError
from juryrank.terminal import tell

app = typer.Typer(
    help="Turn a jury of LLM judges into a ranking people can trust.",
    no_args_is_help=True,
    add_completion=False,
    # Tracebacks that show local variables could show an API key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(demo)
app.command()(rank)
app.command()(leaderboard)
app.command()(diagnose)
app.command()(evaluate)
app.command()(report)
app.command()(simulate)
app.command()(collect)
app.command()(check)
app.command()(paper)


def main() -> None:
    """Run a command, turning a user's mistake into one message."""
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON must be, and names may be in any script
    try:
        app(prog_name="juryrank")
    except (JuryError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(1)
