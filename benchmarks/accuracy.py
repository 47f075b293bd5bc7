"""Agreement with people × 100, for every method: python -m benchmarks.accuracy [SECTION...]"""

import sys
import warnings
from dataclasses import replace

import numpy as np
import polars as pl

import juryrank as jr
from benchmarks import juries
from benchmarks.tables import print_table

PUBLISHED = ["avg-prob", "hard-bt", "soft-bt", "bt-sigma", "bt-sigma-asp", "hard-bt-sigma"]
LABELS = 50


def real_sets():
    return {
        "prd_vicuna80": juries.real("prd_vicuna80"),
        "llmbar": juries.real("llmbar"),
        "hanna": juries.real("hanna", "scores", "gold"),
        "arena_3judges": juries.real("arena_3judges"),
        "llmbar ratings": juries.real("llmbar", "scores"),
        "llmfao models": juries.llmfao("models"),
        "llmfao crowd": juries.llmfao("crowd"),
    }


def methods(sets):
    for name, case in sets.items():
        row = {method: case.agreement(method) for method in PUBLISHED}
        row["default, no borrowing"] = case.agreement(borrow=False)
        row["default"] = case.agreement()
        best = None if name == "llmfao crowd" else max(case.by_judge().values())
        yield {"Set": name, "Best judge": best, **row, "Gain": row["default"] - row["avg-prob"]}


def parts(sets):
    random = np.random.default_rng(2027)
    llmbar, hanna = sets["llmbar"], sets["hanna"]
    subsets = ["Natural", "Neighbor", "GPTInst", "GPTOut", "Manual"]
    groups = {
        "llmbar, each subset": [
            llmbar.where(pl.col("context").str.starts_with(x)) for x in subsets
        ],
        "hanna, each aspect": [
            hanna.where(pl.col("aspect") == x) for x in hanna.gold["aspect"].unique()
        ],
        "prd_vicuna80, one order": [juries.one_order(sets["prd_vicuna80"], x) for x in range(5)],
        "llmbar, one order": [juries.one_order(llmbar, x) for x in range(5)],
    }
    sizes = {"prd_vicuna80": [1, 2, 3], "llmbar": [3, 5, 12], "hanna": [1, 2, 5]}
    for name, counts in (sizes | {"arena_3judges": [2], "llmbar ratings": [3]}).items():
        for count in counts:
            drawn = {
                tuple(sorted(random.choice(sets[name].judges, count, replace=False)))
                for _ in range(30 if name == "llmbar" else 10)
            }
            groups[f"{name}, {count} of the judges"] = [sets[name].only(x) for x in drawn]
    return (_gains(name, cases) for name, cases in groups.items())


def simulations(_):
    seeds = range(100, 108)
    options = {
        "equal judges": {"judges": [1] * 5, "taste": 0.7},
        "equal judges, 6 contexts": {"judges": [1] * 5, "taste": 0.7, "contexts": 6},
        "unequal tastes": {"judges": [1] * 5, "taste": [0.3, 0.5, 1, 2, 3]},
        "unequal σ, votes": {"judges": [0.3, 0.5, 1, 3, 6], "votes": True},
        "position bias, one order, two items": {
            "contexts": 1000,
            "items": 2,
            "judges": [0.5] * 3,
            "taste": 0.5,
            "position_bias": [2.5, 1.5, -0.5],
            "both_orders": False,
        },
        "300 judges, 8 votes a context each": {
            "contexts": 5,
            "items": 150,
            "judges": [0.5] * 200 + [50] * 100,
            "pairs": 8,
            "votes": True,
            "both_orders": False,
        },
    }
    for name, settings in options.items():
        cases = [juries.simulated(seed=x, system_spread=0, **settings) for x in seeds]
        yield _gains(name, cases)
    families = {
        "five weak relatives, one strong": (6, False, 0.5),
        "the same, as order-proof voters on two items": (2, True, 0),
    }
    for name, settings in families.items():
        yield _gains(name, [juries.relatives(seed, *settings) for seed in seeds])


def spoilers(sets):
    hanna = sets["hanna"]
    first_prompt = hanna.only(x for x in hanna.judges if x.endswith("prompt1"))
    sound = {
        "hanna, prompt 1": juries.both_orders(first_prompt),
        "prd_vicuna80": sets["prd_vicuna80"],
        "simulated": juries.simulated(contexts=200, taste=[0.4, 0.5, 0.6, 0.8, 1.2], seed=100),
    }
    rows = {}
    for name, case in sound.items():
        for fault, jury in {"none": case, **juries.spoiled(case)}.items():
            scores = (jury.agreement(x) for x in ("avg-prob", "bt-sigma", "robust-bt-sigma"))
            rows.setdefault(fault, {"Fault": fault})[name] = " / ".join(f"{x:.1f}" for x in scores)
    return rows.values()


def labels(sets):
    random = np.random.default_rng(2027)
    llmbar = sets["llmbar"]
    drawn = [llmbar.only(random.choice(llmbar.judges, 5, replace=False)) for _ in range(20)]
    groups = {name: [case] * 5 for name, case in sets.items() if name != "llmfao crowd"}
    for name, cases in (groups | {"llmbar, 5 of the judges": drawn}).items():
        rows = [_with_labels(case, seed) for seed, case in enumerate(cases)]
        yield {"Set": name, **pl.DataFrame(rows).mean().row(0, named=True)}


def _with_labels(case, seed):
    gold = case.gold.sample(fraction=1, shuffle=True, seed=seed)
    if "score" in gold.columns:  # people rate whole contexts
        gold = gold.sort(pl.struct("context", "aspect").hash(seed), maintain_order=True)
    given, rest = gold.head(LABELS), replace(case, gold=gold.slice(LABELS))
    return {
        "Best judge": max(rest.by_judge().values()),
        "temp-bt": rest.agreement("temp-bt", labels=given),
        "default, no labels": rest.agreement(),
        "default": rest.agreement(labels=given),
    }


def _gains(name, cases):
    average, paper, default = (
        np.array([case.agreement(method) for case in cases])
        for method in ("avg-prob", "bt-sigma", "robust-bt-sigma")
    )
    scores = {"avg-prob": average.mean(), "bt-sigma": paper.mean(), "default": default.mean()}
    return {"Juries": name, "Count": len(cases), **scores, "Worst gain": (default - average).min()}


def main():
    if not juries.DATA.is_dir():
        sys.exit("This benchmark needs the public data sets in ../shared/data.")
    warnings.simplefilter("ignore", jr.JuryWarning)
    sets = real_sets()
    for section in (methods, parts, simulations, spoilers, labels):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_table(section.__name__.capitalize(), section(sets), digits=1)


if __name__ == "__main__":
    main()
