"""What a rerun pays for, and what a store reads as."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import juryrank as jr
from juryrank import JuryError
from juryrank.reading.run_store import read_store, read_texts
from tests.collecting.helpers import assert_complete, make_items
from tests.collecting.mock_server import expected_p


@pytest.fixture
def rerun(server, collect):
    """After a first run of 12 calls, give a second run's verdicts and its number of calls."""
    collect(server.judge())

    def run(*judges, **settings):
        server.requests.clear()
        return collect(*judges or [server.judge()], **settings), len(server.requests)

    return run


def test_what_does_not_shape_a_reply_costs_nothing(server, rerun):
    assert rerun()[1] == 0
    assert rerun(server.judge("renamed", concurrency=2, input_price=1))[1] == 0
    assert rerun(items=make_items().reverse().with_columns(note=pl.lit("unused")))[1] == 0
    verdicts, calls = rerun(items=make_items().with_columns(pl.col("item", "context") + "!"))
    assert (calls, set(verdicts.table["a"])) == (0, {"i0!", "i1!", "i2!"})


def test_a_new_item_judge_or_aspect_costs_its_own_calls(server, rerun):
    verdicts, calls = rerun(items=make_items(2, 4))
    assert calls == 12
    assert_complete(verdicts, 2, 4)
    assert rerun(server.judge(), server.judge("twin"))[1] == 12
    verdicts, calls = rerun(aspects={"overall": "Which response is better?", "wit": "Wittier?"})
    assert (len(verdicts), calls) == (24, 12)


def test_an_edited_text_is_asked_anew_and_reverting_is_free(rerun):
    edited = make_items()
    edited[0, "text"] = "Now of quality 9"
    verdicts, calls = rerun(items=edited)
    assert (len(verdicts), calls) == (12, 4)
    assert verdicts.table.select("p", "len_a").row(0) == (pytest.approx(expected_p(9, 0.1)), 16)
    assert "Left out 4 replies about earlier texts, prompts or judges." in verdicts.notes
    verdicts, calls = rerun()
    assert calls == 0
    assert_complete(verdicts)


@pytest.mark.parametrize(
    "change",
    [
        {"model": "other"},
        {"prefill": "It is"},
        {"template": "{{ text_a }} or {{ text_b }} in {{ context_text }}?"},
        {"extra_body": {"seed": 1}},
        {"logprobs": False},
        {"max_tokens": 5},
        {"version": "2"},
    ],
)
def test_whatever_shapes_a_reply_is_in_the_key(server, rerun, change):
    verdicts, calls = rerun(server.judge(**change))
    assert (len(verdicts), calls) == (12, 12)


def test_an_edited_question_context_or_shown_column_is_asked_anew(rerun):
    assert rerun(aspects={"overall": "Which is best?"})[1] == 12
    assert rerun(items=make_items().with_columns(pl.col("context_text") + "?"))[1] == 12
    template = "{{ fact }} {{ text_a }} {{ text_b }}"
    for fact in "xy":
        assert rerun(items=make_items().with_columns(fact=pl.lit(fact)), template=template)[1] == 12


def test_what_a_run_leaves_out_is_kept_but_not_read(server, rerun, store):
    rerun(server.judge("other", model="other"), items=make_items(1, 2))
    assert jr.read(store).table["judge"].to_list() == ["other"] * 2
    assert rerun()[1] == 0


def test_items_with_one_text_are_still_two_items(server, collect):
    verdicts = collect(server.judge(), items=make_items().with_columns(text=pl.lit("quality 1")))
    assert verdicts.table.select("context", "a", "b").n_unique() == len(verdicts) == 12


def test_a_baseline_meets_each_item_in_both_orders(server, collect):
    verdicts = collect(server.judge(), items=make_items(1, 4), baseline="i1")
    pairs = [(a[1], b[1]) for a, b in verdicts.table.select("a", "b").rows()]
    assert pairs == [tuple(pair) for pair in ("01", "10", "12", "13", "21", "31")]


def test_wordings_belong_to_one_judge(server, collect):
    table = collect(server.judge(), aspects={"overall": ["Better?", "Best?"]}).table
    counts = table.group_by("judge", "wording").len().sort("wording").rows()
    assert counts == [("served", "1", 12), ("served", "2", 12)]
    assert len(server.paid) == 24


def test_format_1_opens_whole(server, store):
    with closing(sqlite3.connect(store)) as database:
        database.executescript((Path(__file__).parent / "store_format_1.sql").read_text())
    verdicts = read_store(store)
    assert verdicts.table.rows() == [
        ("c0", "overall", "served", "i0", "i1", 0.75, 24, 24),
        ("c0", "overall", "voter", "i0", "i1", 0.0, 24, 24),
        ("c0", "overall", "voter", "i1", "i0", 0.0, 24, 24),
    ]
    assert verdicts.failures.rows() == [("served", "overall", 1)]
    assert "Voted, without log-probabilities: voter." in verdicts.notes
    assert read_texts(store, ["c0", "absent"]).equals(make_items(1, 2))
    # Today's keys and prompts still find its verdicts. A dry run opens no connection.
    judges = [
        {"name": name, "model": name, "base_url": "http://127.0.0.1:8080/v1"}
        for name in ("served", "voter")
    ]
    assert jr.collecting.estimate(make_items(1, 2), judges, store)["calls"].to_list() == [1, 0]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE mine (x)", "not a juryrank store"),
        ("CREATE TABLE t (x); PRAGMA application_id = 1247105625; PRAGMA user_version = 2", "Upgr"),
        (None, "not a database"),
    ],
)
def test_another_file_is_refused_and_left_alone(server, collect, store, script, message):
    if script:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(script)
    else:
        store.write_text("a,b,p\n" * 100)
    before = store.read_bytes()
    for attempt in (lambda: collect(server.judge()), lambda: read_store(store)):
        with pytest.raises(JuryError, match=message):
            attempt()
    assert store.read_bytes() == before
    assert list(store.parent.iterdir()) == [store]
