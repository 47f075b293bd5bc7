"""The layouts that are recognised by their fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from juryrank.reading import native
from juryrank.reading.headers import Columns, Fields, listed
from juryrank.reading.pairs import adapt_pairs
from juryrank.reading.ratings import adapt_long, adapt_wide, rating_columns
from juryrank.reading.sheet import NotATableError, Sheet
from juryrank.reading.table import Table, is_blank, may_be_blank
from juryrank.reading.winners import WINNER_COLUMNS


@dataclass(frozen=True)
class Format:
    """A layout: its fields, those that it needs (`x|y` for either), and its adapter.

    Fields whose name starts with an underscore are the adapter's own, and cannot be mapped.
    """

    name: str
    needs: Sequence[str]
    fields: Fields
    adapt: Callable[[Table], None]

    def missing(self, found: dict[str, str]) -> list[str]:
        return [need for need in self.needs if not any(x in found for x in need.split("|"))]


def _own(*names: str) -> dict[str, Sequence[str]]:
    return {name: [name] for name in names}


_GROUPS = _own("context", "aspect", "judge")
_OPTIONAL = {
    **_GROUPS,
    **_own("len_a", "len_b", "wording", "rated", "targeted"),
    "count": ["count", "weight"],
}
_VERDICT = _own("p", *WINNER_COLUMNS)
_PAIR = ["a", "b", "|".join(_VERDICT)]
_QUESTION = {"context": ["context", "question_id"], "_turn": ["turn"]}
_BATTLE = {**_OPTIONAL, **_QUESTION, "a": ["model_a"], "b": ["model_b"]}
_SIDES = {**_OPTIONAL, "a": ["left"], "b": ["right"], "judge": ["judge", "worker", "performer"]}
_ARENA_HARD = {**_GROUPS, "a": ["baseline"], "b": ["model"], "_games": ["games"]}

PAIRWISE = Format("pairwise verdicts", _PAIR, _own("a", "b") | _VERDICT | _OPTIONAL, adapt_pairs)
LONG = Format(
    "ratings",
    ["item", "score"],
    {**_GROUPS, "item": ["item"], "score": ["score", "rating"]},
    adapt_long,
)
WIDE = Format("ratings in columns", ["item"], _GROUPS | _own("item"), adapt_wide)
FORMATS = (
    PAIRWISE,
    Format(
        "AlpacaEval annotations",
        ["a", "b", "_preference"],
        {
            "context": ["context", "instruction"],
            "aspect": ["aspect"],
            "judge": ["judge", "annotator"],
            "a": ["generator_1"],
            "b": ["generator_2"],
            "_output_a": ["output_1"],
            "_output_b": ["output_2"],
            "_preference": ["preference"],
        },
        native.adapt_alpaca_eval,
    ),
    Format(
        "MT-Bench pairwise judgements",
        ["a", "b", "_game_1", "_game_2"],
        {
            **_GROUPS,
            **_QUESTION,
            "a": ["model_1"],
            "b": ["model_2"],
            "_game_1": ["g1_winner"],
            "_game_2": ["g2_winner"],
        },
        native.adapt_mt_bench,
    ),
    Format(
        "Arena-Hard v2 judgements",
        ["b", "_games", "_uid"],
        {**_ARENA_HARD, "context": ["uid"], "aspect": ["aspect", "category"], "_uid": ["uid"]},
        native.adapt_arena_hard,
    ),
    Format(
        "Arena-Hard v0.1 judgements",
        ["b", "_games"],
        {**_ARENA_HARD, "context": ["context", "question_id"]},
        native.adapt_arena_hard,
    ),
    Format("Chatbot Arena battles", ["a", "b", "winner"], _BATTLE | _VERDICT, native.adapt_arena),
    Format(
        "Chatbot Arena battles",
        ["a", "b", "_a_won", "_b_won", "_tied"],
        {
            **_BATTLE,
            "context": ["context", "question_id", "id"],
            "_a_won": ["winner_model_a"],
            "_b_won": ["winner_model_b"],
            "_tied": ["winner_tie"],
        },
        native.adapt_arena,
    ),
    Format("Evalica comparisons", _PAIR, _SIDES | _VERDICT, adapt_pairs),
    Format(
        "Crowd-Kit comparisons",
        ["a", "b", "winner_name"],
        {**_SIDES, "winner_name": ["label"]},
        adapt_pairs,
    ),
    Format(
        PAIRWISE.name,
        _PAIR,
        {
            **PAIRWISE.fields,
            "a": ["a", "item_a", "model_a", "model_1"],
            "b": ["b", "item_b", "model_b", "model_2"],
        },
        adapt_pairs,
    ),
    LONG,
    WIDE,
)


def known_columns(mapping: Mapping[str, str] | None) -> Columns:
    return Columns([format.fields for format in FORMATS], mapping)


def adapt(sheet: Sheet, columns: Columns) -> tuple[Format, Table]:
    """Recognise a sheet's format, load the columns that it needs, and turn them into ours."""
    format, found = _recognise(sheet, columns)
    if "p" not in columns.mapping and columns.mapping.keys() & WINNER_COLUMNS & found.keys():
        found.pop("p", None)
    if format is WIDE:
        found |= rating_columns(sheet, list(found.values()))
    optional = [name for name in _OPTIONAL if name in format.fields]
    if sheet.medium == "json":  # a field may first appear far down the file
        unused = [name for name in optional if name not in sheet.headers]
        found = {name: name for name in unused} | found
    table = Table(sheet, found)
    if table.rows == 0:
        raise NotATableError(f"{sheet.name}: there are no rows below the header")
    for name in optional:
        if name in table and may_be_blank(table[name][:1]) and is_blank(table[name]).all():
            table.frame = table.frame.drop(name)
            del table.headers[name]
    format.adapt(table)
    if format.adapt is native.adapt_arena and "judge" not in columns.mapping:
        native.pool_visitors(table)
    return format, table


def _recognise(sheet: Sheet, columns: Columns) -> tuple[Format, dict[str, str]]:
    tried = []
    for format in FORMATS:
        found = columns.find(sheet, format.fields)
        if not format.missing(found):
            return format, found
        tried.append((format, format.missing(found)))
    nearest, missing = max(tried, key=lambda pair: len(pair[0].needs) - len(pair[1]))
    names = [need.split("|")[0] for need in missing]
    wanted = " and ".join(
        "'p' or 'winner'" if name == "p" else repr(nearest.fields[name][0]) for name in names
    )
    columns.check_mapping(sheet)
    fault = f"no column {wanted}, which {nearest.name} need"
    if len(missing) == len(nearest.needs):
        fault = "no verdicts or ratings"
    raise NotATableError(
        f"{sheet.name}: {fault}. "
        f"Its columns are {listed(sheet.headers)}. Verdicts have a, b and p or winner, and ratings "
        "have item and score; map other headers to these, as in --column a=HEADER"
    )
