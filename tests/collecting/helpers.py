import polars as pl
import pytest

from tests.collecting.mock_server import expected_p

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def make_items(contexts=2, size=3):
    """Item `i3` has quality 0.3 in every context."""
    return pl.DataFrame(
        {
            "context": f"c{context}",
            "context_text": f"Question {context}?",
            "item": f"i{item}",
            "text": f"An answer of quality {item / 10}",
        }
        for context in range(contexts)
        for item in range(size)
    )


def assert_complete(verdicts, contexts=2, size=3):
    """Exactly what the mock judge says of every ordered pair of `make_items`."""
    pairs = [(c, a, b) for c in range(contexts) for a in range(size) for b in range(size) if a != b]
    names = [(f"c{c}", f"i{a}", f"i{b}") for c, a, b in pairs]
    assert verdicts.table.select("context", "a", "b").rows() == names
    expected = [expected_p(a / 10, b / 10) for _, a, b in pairs]
    assert verdicts.table["p"].to_list() == pytest.approx(expected, abs=1e-12)
    assert verdicts.failures.is_empty()


def write_run(folder, url, contexts=2, size=3, settings="concurrency = 4"):
    """Write items and a minimal jury file, and give the command line that collects them."""
    make_items(contexts, size).write_ndjson(folder / "items.jsonl")
    (folder / "jury.toml").write_text(
        '[aspects]\noverall = "Which answer is better?"\n\n'
        f'[[judges]]\nname = "served"\nmodel = "some-model"\nbase_url = "{url}"\n{settings}\n'
    )
    files = [folder / name for name in ("items.jsonl", "jury.toml", "run.db")]
    return ["collect", str(files[0]), "--jury", str(files[1]), "--store", str(files[2])]
