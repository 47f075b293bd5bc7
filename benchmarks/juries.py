"""Real and simulated juries with gold, and ways to spoil them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

import juryrank as jr

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Case:
    verdicts: pl.DataFrame
    gold: pl.DataFrame

    @property
    def judges(self):
        return self.verdicts["judge"].unique().sort().to_list()

    def agreement(self, method="robust-bt-sigma", **options):
        ranking = jr.rank(self.verdicts, method, **options)
        return 100 * jr.evaluate(ranking, self.gold)["agreement"].mean()

    def only(self, judges):
        return replace(self, verdicts=self.verdicts.filter(pl.col("judge").is_in(list(judges))))

    def where(self, condition):
        return Case(self.verdicts.filter(condition), self.gold.filter(condition))

    def by_judge(self):
        return {judge: self.only([judge]).agreement("avg-prob") for judge in self.judges}


def real(name, verdicts="comparisons", gold="gold_pairs"):
    folder = DATA / name
    table = jr.read(folder / f"{verdicts}.parquet").table
    return Case(table, jr.read_labels(folder / f"{gold}.parquet").table)


def llmfao(jury):
    """Half of the crowd as gold, for the other half or for the two language models."""
    crowd = jr.read(DATA / "llmfao" / "comparisons.parquet").table
    odd = pl.col("judge").rank("dense") % 2 == 1
    if jury == "models":
        verdicts, voters = jr.read(DATA / "llmfao" / "llm_comparisons.parquet").table, crowd
    else:
        verdicts, voters = crowd.filter(odd), crowd.filter(~odd)
    gold = voters.group_by("context", "aspect", "a", "b").agg(pl.col("p").mean()).sort(pl.all())
    return Case(verdicts, gold)


def one_order(case, seed=0):
    """Keep one random order of each judge's verdicts on a pair."""
    shuffled = case.verdicts.sample(fraction=1, shuffle=True, seed=seed)
    pair = pl.struct(
        "context", "judge", x=pl.min_horizontal("a", "b"), y=pl.max_horizontal("a", "b")
    )
    return replace(case, verdicts=shuffled.filter(pair.is_first_distinct()))


def both_orders(case):
    """Ratings as a pairwise judge would give them, in both orders."""
    verdicts = case.verdicts.drop("rated")
    swapped = verdicts.with_columns(a="b", b="a", p=1 - pl.col("p"))
    return replace(case, verdicts=pl.concat([verdicts, swapped]))


def simulated(**options):
    jury = jr.simulate(**options)
    return Case(jury.table, jury.gold)


def relatives(seed, items, votes, order_noise):
    """Five weak judges who share most of their errors, and one strong judge."""
    shape = {"contexts": 2400 // items**2, "items": items, "system_spread": 0, "seed": seed}
    jury = jr.simulate(judges=[0.7, 0.7], taste=[1.1, 0.5], noise=[0, 1], **shape)
    family, strong = jury.table.partition_by("judge")
    random = np.random.default_rng(seed)
    weak = [
        _with_logits(
            family,
            f"weak-{number}",
            _logits(family)
            + _tastes(family, random)
            + order_noise * random.normal(size=len(family)),
        )
        for number in range(5)
    ]
    verdicts = pl.concat([*weak, strong])
    return Case(verdicts.with_columns(pl.col("p").round()) if votes else verdicts, jury.gold)


def spoiled(case, seed=0):
    """The jury with each of the faults that capture BT-σ, planted in or beside its worst judge."""
    scores, random = case.by_judge(), np.random.default_rng(seed)
    worst, best = (case.only([pick(scores, key=scores.get)]).verdicts for pick in (min, max))
    name, logits = worst["judge"][0], _logits(worst)
    votes = worst["p"].is_in([0.0, 0.5, 1.0]).all()

    def copy(number):
        if votes:
            flip = random.random(len(worst)) < 0.1
            return _with_logits(worst, f"copy-{number}", np.where(flip, -1, 1) * logit(worst["p"]))
        noise = 0.3 * logits.std() * _tastes(worst, random) / np.sqrt(2)
        return _with_logits(worst, f"copy-{number}", logits + noise)

    def shaky_copy(number):
        noise = 0.5 * logits.std() * random.normal(size=len(worst))
        shaky = _with_logits(worst, f"copy-{number}", logits + noise)
        return shaky.with_columns(pl.col("p").round()) if votes else shaky

    def joined_by(*others):
        return replace(case, verdicts=pl.concat([case.verdicts, *others]))

    rest = case.verdicts.filter(pl.col("judge") != name)
    louder = _with_logits(worst, name, 8 * logit(worst["p"]))
    shown_first = worst.with_columns(judge=pl.lit("first"), p=pl.lit(1.0))
    return {
        "worst judge 8× louder": replace(case, verdicts=pl.concat([rest, louder])),
        "four noisy copies of the worst": joined_by(*map(copy, range(4))),
        "the same, with noise in each verdict": joined_by(*map(shaky_copy, range(4))),
        "three confident random judges": joined_by(
            *(_with_logits(worst, f"random-{n}", 6 * _tastes(worst, random)) for n in range(3))
        ),
        "the best judge, inverted": joined_by(_with_logits(best, "inverted", -logit(best["p"]))),
        "an always-first judge": joined_by(shown_first),
    }


def _logits(verdicts):
    return np.clip(logit(verdicts["p"].to_numpy()), -16, 16)


def _with_logits(verdicts, judge, logits):
    return verdicts.with_columns(judge=pl.lit(judge), p=pl.Series(expit(np.asarray(logits))))


def _tastes(verdicts, random):
    """The gap between random opinions of each row's two items, consistent within a context."""
    ends = pl.concat(verdicts.select("context", "aspect", item=end) for end in "ab")
    node = ends.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy() - 1
    return np.subtract(*np.split(random.normal(size=node.max() + 1)[node], 2))
