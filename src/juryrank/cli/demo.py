from pathlib import Path
from typing import Annotated

from typer import Option

from juryrank.cli import options
from juryrank.errors import JuryError
from juryrank.terminal import tell

_EXAMPLE = Path(__file__).parents[1] / "example"
_FILES = ("items.jsonl", "jury.toml", "verdicts.csv")


def demo(
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Copy the example's files here to try them.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Rank a bundled example: real verdicts by small local models."""
    from juryrank.ranking import leaderboard

    if out is not None:
        _copy_example(out)
    tell("These verdicts were recorded from small local models; nothing is downloaded or asked.")
    board = leaderboard(options.read_files([str(_EXAMPLE / "verdicts.csv")], None, None))
    options.deliver(board, board.to_dict, board.items, json, None, 40)
    if out is None:
        tell("\nNext: juryrank demo --out example && juryrank rank example/verdicts.csv")


def _copy_example(folder: Path) -> None:
    contents = {folder / name: (_EXAMPLE / name).read_bytes() for name in _FILES}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise JuryError(f"{path} exists already; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
    tell(f"Copied {', '.join(_FILES)} to {folder}.")
