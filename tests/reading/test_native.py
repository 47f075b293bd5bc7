"""Other tools' files give the win rates that those tools define, worked out here without Polars."""

import csv
import json
import random
from collections import defaultdict

import pandas as pd
import pytest

from juryrank import JuryError, JuryWarning
from juryrank.reading import read, read_labels

pytestmark = pytest.mark.filterwarnings("ignore::juryrank.JuryWarning")


def win_rates(games):
    """Each item's mean result, from (item, opponent, the item's result, weight)."""
    won, played = defaultdict(float), defaultdict(float)
    for item, opponent, result, weight in games:
        for name, share in ((item, result), (opponent, 1 - result)):
            won[name] += weight * share
            played[name] += weight
    return {name: won[name] / played[name] for name in played}


def ours(source):
    rows = read(source).table.to_dicts()
    return win_rates((row["a"], row["b"], row["p"], row.get("count", 1)) for row in rows)


def alpaca_eval(record):
    preference = record["preference"] or 1.5
    yield record["generator_2"], record["generator_1"], preference - 1, 1


def mt_bench(record):
    winners = {record["g1_winner"], record["g2_winner"]}
    if "error" not in winners:
        result = 1 if winners == {"model_1"} else 0 if winners == {"model_2"} else 0.5
        yield record["model_1"], record["model_2"], result, 1


def arena_hard(record):
    for game, models_letter in zip(record["games"], "BA", strict=True):
        score = game["score"]
        result = 0.5 if "=" in score else float(score[0] == models_letter)
        yield record["model"], "baseline", result, 3 if ">>" in score else 1


def arena(record):
    result = {"model_a": 1, "model_b": 0, "tie": 0.5}[record["winner"]]
    yield record["model_a"], record["model_b"], result, 1


def evalica(record):
    yield record["left"], record["right"], {"left": 1, "right": 0, "tie": 0.5}[record["winner"]], 1


def crowd_kit(record):
    yield record["left"], record["right"], record["label"] == record["left"], 1


SAMPLES = {
    "alpacaeval_annotations.json": (alpaca_eval, "AlpacaEval"),
    "alpacaeval_v1_annotations.json": (alpaca_eval, "AlpacaEval"),
    "mtbench_pair.jsonl": (mt_bench, "MT-Bench"),
    "arena_hard_judgment.jsonl": (arena_hard, "Arena-Hard v0.1"),
    "arena_hard_scores_only.jsonl": (arena_hard, "Arena-Hard v0.1"),
    "arena_battles.jsonl": (arena, "Chatbot Arena"),
    "evalica_food.csv": (evalica, "Evalica"),
    "evalica_llmfao.csv": (evalica, "Evalica"),
    "crowdkit_llmfao.csv": (crowd_kit, "Crowd-Kit"),
}


def records_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.DictReader(file))
        return json.load(file) if path.suffix == ".json" else [json.loads(line) for line in file]


@pytest.mark.parametrize("name", SAMPLES)
def test_win_rates_are_the_tools_own(shared_data, save, name):
    path = shared_data / "native" / name
    games, tool = SAMPLES[name]
    records = records_of(path)
    expected = pytest.approx(win_rates(game for record in records for game in games(record)))
    assert ours(path) == expected
    assert f"as {tool}" in read(path).notes[0]
    assert ours(records) == expected
    assert ours(pd.DataFrame(records)) == expected
    # Long enough to be parsed by Polars.
    assert ours(save(records * (1_000 // len(records) + 1), "long.jsonl")) == expected
    assert read_labels(path).pairwise


def shown(judgements):
    return judgements.table.select("a", "b", "p").rows()


def test_mt_bench_games_are_the_two_orders():
    match = {"question_id": 81, "model_1": "x", "model_2": "y", "judge": ["gpt-4", "pair-v2"]}
    records = [
        match | {"turn": 1, "g1_winner": "model_1", "g2_winner": "model_2"},
        match | {"turn": 2, "g1_winner": "model_2", "g2_winner": "model_2"},
        match | {"turn": 1, "g1_winner": "model_1", "g2_winner": "error"},
    ]
    with pytest.warns(JuryWarning, match="Left out 1 verdict"):
        judgements = read(records)
    assert shown(judgements) == [("x", "y", 1), ("y", "x", 1), ("x", "y", 0), ("y", "x", 1)]
    assert judgements.table["context"].to_list() == ["81", "81", "81 turn 2", "81 turn 2"]
    assert judgements.failures.rows() == [("gpt-4", "overall", 1)]


@pytest.mark.parametrize("copies", [1, 400])
def test_arena_hard_versions_differ_on_half_failed_matches(save, copies):
    games = [
        [{"score": "B>>A", "judgment": {"answer": "..."}}, {"score": "B<A"}],
        [{"score": "A>B"}, None],
        [{"score": None}, {"score": "AB"}],
    ]
    common = [{"model": "m", "judge": "j", "games": pair} for pair in games] * copies
    new = {"uid": "u", "category": "hard_prompt", "baseline": "o3"}
    second = read(save([record | new for record in common], "v2.jsonl"))
    assert shown(second) == [("o3", "m", 0), ("m", "o3", 1)] * copies
    assert second.table["count"].to_list() == [3, 1] * copies
    assert second.failures.rows() == [("j", "hard_prompt", 3 * copies)]
    first = read(save([record | {"question_id": "q"} for record in common], "v1.jsonl"))
    assert (
        shown(first) == [("baseline", "m", 0), ("m", "baseline", 1), ("baseline", "m", 1)] * copies
    )


def test_alpaca_eval_order_follows_its_seeded_draw():
    records = [
        {"instruction": f"Task {n}\n", "generator_1": "base", "generator_2": "new"}
        | {"output_1": "é", "output_2": "longer", "preference": 1.75 if n else None}
        for n in range(20)
    ]
    judgements = read(records)
    expected = [
        ("new", 0.75, 6) if random.Random(seed).random() >= 0.5 else ("base", 0.25, 1)
        for seed in (f"is_switched_outputs{record['instruction']}0" for record in records[1:])
    ]
    assert len(set(expected)) == 2
    assert judgements.table.select("a", "p", "len_a").rows() == expected
    assert judgements.failures["count"].to_list() == [1]


def test_arena_winner_in_three_columns(save):
    header = "id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n"
    judgements = read(save(header + "1,x,y,1,0,0\n2,x,y,0,1,0\n3,x,y,0,0,1\n"))
    assert judgements.table["p"].to_list() == [1, 0, 0.5]
    with pytest.raises(JuryError, match=r"row 2.*exactly one"):
        read(save(header + "1,x,y,0,0,0\n"))


def test_arena_visitors_are_one_judge_unless_asked_for():
    battle = {"model_a": "x", "model_b": "y", "winner": "model_a"}
    records = [battle | {"judge": f"arena_user_{n}"} for n in range(2_000)]
    records += [battle | {"judge": "gpt-4"}] * 100 + [battle | {"judge": "gpt-4", "winner": None}]
    judgements = read(records)
    assert dict(judgements.table["judge"].value_counts().rows()) == {"crowd": 2_000, "gpt-4": 100}
    assert judgements.failures.rows() == [("gpt-4", "overall", 1)]
    assert read(records, columns={"judge": "judge"}).table["judge"].n_unique() == 2_001


@pytest.mark.parametrize(
    "record",
    [
        {"model_a": "x", "model_b": "y", "winner": "banana"},
        {"model_1": "x", "model_2": "y", "g1_winner": "tie", "g2_winner": "banana"},
        {"model": "x", "games": [{"score": "A>B"}, {"score": "banana"}]},
        {"generator_1": "x", "generator_2": "y", "preference": "banana"},
        {"worker": "w", "left": "x", "right": "y", "label": "banana"},
    ],
)
def test_an_unknown_verdict_is_an_error(record):
    with pytest.raises(JuryError, match=r"row 1, .*'banana'"):
        read([record])
