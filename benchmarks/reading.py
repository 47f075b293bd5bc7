"""Time `read`, with all its checks, beside Polars loading the same file unchecked."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Cost, apart
from benchmarks.tables import print_table
from juryrank.reading import read

REPEATS = 3
KINDS = {".csv": "csv", ".jsonl": "ndjson", ".parquet": "parquet"}


def names(prefix, codes):
    return pl.Series([f"{prefix}-{code}" for code in range(codes.max() + 1)]).gather(codes)


def verdicts(rows, items=200):
    rng = np.random.default_rng(0)
    a = rng.integers(items, size=rows)
    return pl.DataFrame(
        {
            "context": names("prompt", rng.integers(5_000, size=rows)),
            "judge": names("judge", rng.integers(8, size=rows)),
            "a": names("language-model", a),
            "b": names("language-model", (a + rng.integers(1, items, size=rows)) % items),
            "p": rng.random(rows).round(4),
        }
    )


def ratings(items, judges):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=items) + rng.normal(size=(judges, items))
    judge, item = np.indices(scores.shape).reshape(2, -1)
    return pl.DataFrame(
        {"judge": names("judge", judge), "item": names("item", item), "score": scores.ravel()}
    )


def with_winners(rows):
    winner = pl.when(pl.col("p") > 0.5).then(pl.lit("left")).otherwise(pl.lit("right"))
    return verdicts(rows).select(left="a", right="b", winner=winner)


def with_texts(rows):
    return verdicts(rows).with_columns(why=pl.format("{}" + " because" * 250, pl.row_index()))


CASES = {
    "10M verdicts, CSV": (".csv", lambda: verdicts(10_000_000)),
    "10M votes with a winner's side, CSV": (".csv", lambda: with_winners(10_000_000)),
    "10M verdicts, Parquet": (".parquet", lambda: verdicts(10_000_000)),
    "1M verdicts, JSON Lines": (".jsonl", lambda: verdicts(1_000_000)),
    "500k verdicts with 2 kB of text each, CSV": (".csv", lambda: with_texts(500_000)),
    "1,000 verdicts, CSV": (".csv", lambda: verdicts(1_000)),
    "20,000 items rated by 5 judges, made into pairs": (".parquet", lambda: ratings(20_000, 5)),
}


def load(reader, path):
    reader(path)  # not returned, as that would copy it between processes


def compare(case):
    suffix, make = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"input{suffix}")
        getattr(make(), f"write_{KINDS[suffix]}")(path)
        ours, theirs = (
            Cost(*min(apart(load, reader, path)[1:] for _ in range(REPEATS)))
            for reader in (read, getattr(pl, f"read_{KINDS[suffix]}"))
        )
    return {"Input": case, "`read`": ours, "Polars": theirs, "Ratio": ours.seconds / theirs.seconds}


def main():
    print_table("Reading", map(compare, CASES), digits=1)


if __name__ == "__main__":
    main()
