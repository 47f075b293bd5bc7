import itertools

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import juryrank as jr
from benchmarks import juries
from juryrank.fitting.labelled import pairs_from_scores
from tests.fitting.helpers import assert_same_scores, column, mirrored, table

pytestmark = pytest.mark.filterwarnings("ignore::juryrank.JuryWarning")


def weights(result):
    return column(result, "weight", "judge")


@pytest.mark.parametrize(
    ("files", "floor"),
    [
        (["prd_vicuna80"], 81),
        (["llmbar"], 80),
        (["hanna", "scores", "gold"], 52),
        (["arena_3judges"], 78),
    ],
    ids=lambda x: x[0] if isinstance(x, list) else None,
)
def test_agreement_with_people_on_real_juries(shared_data, files, floor):
    assert juries.real(*files).agreement() >= floor


@pytest.mark.parametrize("kind", [{}, {"votes": True}, {"noise": 0}], ids=str)
def test_spoilers_cost_at_most_half_a_point(kind):
    sound = juries.simulated(contexts=400, taste=[0.4, 0.5, 0.6, 0.8, 1.2], seed=7, **kind)
    costs = {name: sound.agreement() - x.agreement() for name, x in juries.spoiled(sound).items()}
    assert max(costs.values()) <= 0.5, costs


def test_copies_share_one_vote():
    verdicts = jr.simulate(100, 5, [1] * 4, taste=0.8).table
    original = verdicts.filter(judge="judge-1")
    copies = [original.with_columns(judge=pl.lit(f"copy-{n}")) for n in range(4)]
    weight = weights(jr.rank(pl.concat([verdicts, *copies])))
    assert 5 * weight["judge-1"] == pytest.approx(weight["judge-2"], rel=0.35)


def test_loudness_goes_to_sigma_and_not_to_weight():
    ranking = jr.rank(jr.simulate(600, 5, [1, 1, 1, 0.25], taste=0.6, noise=0))
    sigma = column(ranking, "sigma", "judge")
    assert sigma["judge-1"] / sigma["judge-4"] == pytest.approx(4, rel=0.1)
    assert weights(ranking)["judge-4"] == pytest.approx(0.25, abs=0.02)


def test_thin_evidence_leaves_the_weights_nearly_equal():
    settings = {"items": 3, "judges": [1] * 4, "taste": [0.3, 0.3, 1, 3], "both_orders": False}
    thin, thick = (jr.rank(jr.simulate(n, **settings)).judges["weight"] for n in (2, 500))
    assert thin.max() / thin.min() < 1.6 < thick.max() / thick.min()


def test_five_weak_relatives_do_not_silence_one_strong_judge():
    ranking = jr.rank(juries.relatives(0, items=2, votes=True, order_noise=0).verdicts)
    assert weights(ranking)["judge-2"] >= 1 / 6


def test_spammers_in_a_crowd_lose_their_weight():
    sigmas = [0.5] * 200 + [100] * 100
    crowd = jr.simulate(1, 300, sigmas, pairs=100, votes=True, both_orders=False)
    weight = jr.rank(crowd).judges["weight"]
    assert weight[200:].median() < 0.25 * weight[:200].median()


def test_a_leaderboard_compares_judges_who_share_no_context():
    jury = jr.simulate(3000, 12, [0.3, 0.3, 0.3, 100], pairs=1, votes=True, both_orders=False)
    alone = jury.table.with_columns(context=pl.col("context") + pl.col("judge"))
    weight = weights(jr.leaderboard(alone))
    assert weight["judge-4"] < 0.6 * weight["judge-1"]


@pytest.mark.parametrize("votes", [False, True])
def test_position_bias_is_found_in_one_order(votes):
    bias = [2, 0, 1]
    jury = jr.simulate(3000, 2, [0.5] * 3, position_bias=bias, both_orders=False, votes=votes)
    offsets = jr.rank(jury).judges["position_offset"]
    first_rates = jury.table.group_by("judge").agg(pl.col("p").mean()).sort("judge")["p"]
    np.testing.assert_allclose(offsets, logit(first_rates) if votes else bias, atol=0.15)
    case = juries.Case(jury.table, pairs_from_scores(jury.gold))
    assert case.agreement(borrow=False) > case.agreement("avg-prob") + 1


def test_items_listed_from_best_to_worst_are_not_taken_for_position_bias():
    rows = [
        (str(context), judge, a, b, 0.8)
        for context in range(30)
        for judge in "jk"
        for a, b in itertools.combinations("vwxyz", 2)
    ]
    verdicts = table(rows, ["context", "judge", "a", "b", "p"])
    assert_same_scores(jr.leaderboard(verdicts), jr.leaderboard(verdicts, "soft-bt"), 0.01)


def test_a_log_with_the_winner_first_is_not_taken_for_position_bias():
    votes = jr.simulate(1, 8, 1, pairs=3000, votes=True, both_orders=False).table
    winner_first = mirrored(votes, pl.col("p") == 0)
    assert_same_scores(jr.leaderboard(winner_first), jr.leaderboard(votes, "soft-bt", ridge=0.01))


def test_a_baseline_shown_first_keeps_its_lead():
    rows = [(str(n), "baseline", f"model-{n % 3}", float(n % 5 > 0)) for n in range(600)]
    score = column(jr.leaderboard(table(rows, ["context", "a", "b", "p"])))
    assert score["baseline"] - score["model-0"] == pytest.approx(np.log(4), abs=0.01)


def test_borrowing_helps_says_so_and_can_be_refused():
    case = juries.simulated(contexts=200, judges=2, taste=1, system_spread=1, context_spread=0.4)
    assert case.agreement() > case.agreement(borrow=False) + 5
    assert "other contexts" in jr.rank(case.verdicts).notes[-1]
    refused = jr.rank(case.verdicts, borrow=False)
    assert (refused.borrowed, refused.notes) == (0, ())


def test_names_that_mean_nothing_are_not_borrowed_from():
    assert jr.rank(jr.simulate(200, system_spread=0, taste=1)).borrowed == 0


@pytest.mark.parametrize("scattered", [False, True])
def test_labels_rescue_a_jury_whose_majority_is_wrong(scattered):
    jury = jr.simulate(300, 4, [1] * 5, taste=0.3)
    wrong = pl.col("judge") > "judge-2"
    verdicts = jury.table.with_columns(p=pl.when(wrong).then(1 - pl.col("p")).otherwise("p"))
    case, labels = juries.Case(verdicts, jury.gold), jury.gold.head(52)
    if scattered:
        labels = jury.gold.sample(50, seed=0)
    assert case.agreement() < 0
    assert case.agreement(labels=labels) > 80


def test_confidence_in_winners_is_calibrated():
    jury = jr.simulate(1500, 4, [1] * 5, taste=1, system_spread=0)
    best = jury.gold.sort("score").group_by("context").agg(best=pl.col("item").last())
    winners = jr.rank(jury).winners.join(best, on="context").sort("confidence")
    for third in winners.iter_slices(500):
        right = (third["item"] == third["best"]).mean()
        assert right == pytest.approx(third["confidence"].mean(), abs=0.08)


def test_preferences_pair_the_best_with_the_worst_and_skip_ties():
    rows = [("1", "x", "y", 0.8), ("1", "y", "z", 0.8), ("2", "x", "y", 0.5)]
    ranking = jr.rank(table(rows, ["context", "a", "b", "p"]))
    assert ranking.preferences().select("context", "chosen", "rejected").rows() == [("1", "x", "z")]
    assert ranking.preferences(all_rivals=True)["rejected"].to_list() == ["y", "z"]
    assert ranking.winners["tied"].to_list() == [False, True]
    assert ranking.preferences(min_confidence=0.999).is_empty()


def duels(wins_by_judge, contexts=1000, orders=("xy", "yx")):
    """Each judge prefers x in its own share of the contexts, whatever the order."""
    random = np.random.default_rng(0)
    return table(
        [
            (str(context), judge, a, b, float((a == "x") == x_wins))
            for judge, share in wins_by_judge.items()
            for context, x_wins in enumerate(random.random(contexts) < share)
            for a, b in orders
        ],
        ["context", "judge", "a", "b", "p"],
    )


@pytest.mark.parametrize("shares", [(0.85, 0.8, 0.75, 0.7, 0.45), (0.9, 0.5), (0.9, 0.4)])
def test_a_judge_without_a_clue_does_not_collapse_the_scale(shares):
    verdicts = duels({f"j{n}": share for n, share in enumerate(shares)})
    board, plain = jr.leaderboard(verdicts), jr.leaderboard(verdicts, "soft-bt")
    assert board.converged
    assert column(board)["x"] == pytest.approx(column(plain)["x"], rel=0.4)
    assert column(board, "low")["x"] > 0.5 * column(board)["x"]


@pytest.mark.parametrize("apart", [None, "aspect", "b"])
def test_a_lead_that_no_peer_can_speak_to_is_not_position_bias(apart):
    verdicts = duels({"sharp": 0.9, "coin": 0.5, "other": 0.45}, orders=["xy"])
    if apart:
        verdicts = verdicts.with_columns(pl.col("judge").alias(apart))
    assert jr.leaderboard(verdicts).judges["position_offset"].abs().max() == 0


def test_in_a_fixed_order_peers_reveal_a_judge_s_bias():
    jury = jr.simulate(1000, 2, [0.5] * 3, position_bias=[2, 0, 0], system_spread=0)
    offsets = jr.rank(jury.table.filter(pl.col("a") < pl.col("b"))).judges["position_offset"]
    np.testing.assert_allclose(offsets, [2, 0, 0], atol=0.5)


@pytest.mark.parametrize(
    ("judges", "p"),
    [
        ("j", lambda context, judge: 0.6 + 0.05 * (context % 7)),
        ("j", lambda context, judge: float(context > 0)),
        ("jkl", lambda context, judge: float((context // 10 + judge) % 10 > 0)),
    ],
    ids=["probabilities", "one exception", "majorities"],
)
def test_chosen_and_rejected_keep_their_places(judges, p):
    rows = [
        (str(context), name, *("xy" if context % 10 < 6 else "yx"), p(context, judge))
        for context in range(100)
        for judge, name in enumerate(judges)
    ]
    verdicts = table(rows, ["context", "judge", "a", "b", "p"])
    winners = jr.rank(verdicts).winners["item"]
    assert winners.to_list() == jr.rank(verdicts, "avg-prob").winners["item"].to_list()
    assert jr.leaderboard(verdicts).items["item"][0] == "x"


def test_stronger_systems_coming_first_more_often_is_not_position_bias():
    jury = jr.simulate(3000, 6, 1, pairs=1, votes=True, both_orders=False)
    mostly_sorted = mirrored(jury.table, (pl.col("p") == 0) & (pl.row_index() % 2 == 0))
    assert jr.leaderboard(mostly_sorted).judges["position_offset"].item() == 0


def test_an_always_first_judge_is_ignored_in_a_fixed_order_too():
    verdicts = jr.simulate(100, 5, 3, taste=0.5, system_spread=0.2).table.filter(
        pl.col("a") < pl.col("b")
    )
    first = verdicts.filter(judge="judge-1").with_columns(judge=pl.lit("first"), p=1.0)
    assert weights(jr.rank(pl.concat([verdicts, first])))["first"] < 0.01


def test_labels_that_contradict_every_judge_are_pointed_out():
    verdicts = jr.simulate(30, 3).table
    labels = verdicts.filter(judge="judge-1").select("context", "a", "b", p=1 - pl.col("p"))
    assert "contradict" in jr.rank(verdicts, labels=labels).warnings[0]
    assert not jr.rank(verdicts, labels=labels.with_columns(p=1 - pl.col("p"))).warnings


def test_a_steady_bias_does_not_make_a_flawless_judge_look_tested():
    jury = jr.simulate(200, 5, [1] * 4, taste=0.5, noise=0, position_bias=[1, 0, 0, 0])
    np.testing.assert_allclose(jr.rank(jury).judges["weight"], 0.25, atol=0.02)
