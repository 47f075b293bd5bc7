import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import juryrank as jr
from tests.fitting.helpers import UNLABELLED, assert_same_scores, mirrored, scores, table

pytestmark = pytest.mark.filterwarnings("ignore::juryrank.JuryWarning", "error::RuntimeWarning")

juries = st.builds(
    jr.simulate,
    contexts=st.integers(1, 6),
    items=st.integers(2, 6),
    judges=st.integers(1, 4),
    aspects=st.integers(1, 2),
    pairs=st.none() | st.integers(3, 12),
    both_orders=st.booleans(),
    votes=st.booleans(),
    ties=st.sampled_from([0, 0.3]),
    position_bias=st.sampled_from([0, 1.5]),
    seed=st.integers(0, 1000),
).map(lambda jury: jury.table.drop("len_a", "len_b"))
names, probabilities = st.sampled_from, st.sampled_from([0, 0.5, 1, 1e-300]) | st.floats(0, 1)
scraps = st.lists(
    st.tuples(names("123"), names("st"), names("jkw"), names("uvw"), names("xyz"), probabilities),
    min_size=1,
    max_size=25,
).map(lambda rows: table(rows, ["context", "aspect", "judge", "a", "b", "p"]))
functions, methods = st.sampled_from([jr.rank, jr.leaderboard]), st.sampled_from(UNLABELLED)


@given(juries, functions, methods)
def test_the_order_of_rows_changes_nothing(verdicts, function, method):
    shuffled = verdicts.sample(fraction=1, shuffle=True, seed=0)
    assert_same_scores(function(verdicts, method), function(shuffled, method), 1e-6)


@given(juries, functions, methods)
def test_renaming_changes_nothing(verdicts, function, method):
    def renamed(frame, *columns):
        digits = list("0123456789")
        present = [name for name in columns if name in frame.columns]
        return frame.with_columns(pl.col(present).str.replace_many(digits, digits[::-1]))

    other = function(renamed(verdicts, "context", "judge", "a", "b"), method).items
    joined = function(verdicts, method).items.join(
        renamed(other, "context", "item"),
        on=[x for x in ("context", "aspect", "item") if x in other],
    )
    assert joined.height == other.height
    np.testing.assert_allclose(joined["score"], joined["score_right"], atol=1e-5)


@given(juries, functions, methods)
def test_mirroring_changes_nothing(verdicts, function, method):
    # The default learns from the order, so only mirroring every row leaves its evidence as it is.
    where = True if method == "robust-bt-sigma" else pl.int_range(pl.len()) % 3 == 0
    assert_same_scores(
        function(verdicts, method), function(mirrored(verdicts, where), method), 1e-6
    )


@given(st.integers(2, 6), st.integers(2, 5), st.integers(0, 1000))
def test_soft_bt_of_many_judges_is_bt_of_their_mean(items, judges, seed):
    verdicts = jr.simulate(3, items, judges, noise=1, seed=seed).table
    mean = verdicts.group_by("context", "aspect", "a", "b").agg(pl.col("p").mean())
    assert_same_scores(jr.rank(verdicts, "soft-bt", ridge=0), jr.rank(mean, "soft-bt", ridge=0))


@given(juries, functions, methods)
def test_a_count_is_that_many_votes(verdicts, function, method):
    counted = verdicts.with_columns(pl.col("p").round(), count=pl.int_range(pl.len()) % 2 * 2 + 1)
    repeated = counted[np.repeat(np.arange(len(counted)), counted["count"])].drop("count")
    assert_same_scores(function(counted, method), function(repeated, method), 1e-5)


@pytest.mark.parametrize("method", [*UNLABELLED, "temp-bt"])
@given(juries | scraps, functions, st.booleans())
def test_any_verdicts_get_finite_centred_scores(method, verdicts, function, labelled):
    labels = verdicts.head(5).drop("judge") if labelled or method == "temp-bt" else None
    result = function(verdicts, method, labels=labels)
    items = result.items
    assert result.converged
    assert np.isfinite(scores(result)).all()
    assert result.judges["weight"].is_between(0, 1 + 1e-9).all()
    if method != "avg-prob":
        block = [x for x in ("context", "aspect", "component") if x in items]
        assert items.group_by(block).agg(pl.col("score").sum())["score"].abs().max() < 1e-6
    if function is jr.leaderboard:
        assert items["score"].is_between(items["low"] - 1e-12, items["high"] + 1e-12).all()
        assert (items["low"] < items["high"]).all()
        assert items["rank"].is_between(items["rank_low"], items["rank_high"]).all()
    else:
        assert result.winners["confidence"].is_between(0, 1).all()


@given(juries)
def test_borrowing_never_overturns_a_unanimous_jury(verdicts):
    upright = mirrored(verdicts, pl.col("a") > pl.col("b"))
    sides = upright.group_by("context", "aspect", "a", "b").agg(
        side=(pl.col("p") - 0.5).sign().mean()
    )
    unanimous = sides.filter(pl.col("side").abs() == 1).rows()
    alone, drawn = (
        {row[:3]: row[3] for row in jr.rank(verdicts, borrow=borrow).items.rows()}
        for borrow in (False, True)
    )
    for context, aspect, a, b, side in unanimous:
        if side * (alone[context, aspect, a] - alone[context, aspect, b]) > 1e-6:
            assert side * (drawn[context, aspect, a] - drawn[context, aspect, b]) > 0
