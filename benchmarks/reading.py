"""Time `read`, with all its checks, beside Polars loading the same file unchecked."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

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


def write(case, path):
    getattr(CASES[case][1](), f"write_{KINDS[path.suffix]}")(path)


def timed(reader, source):
    start = time.perf_counter()
    reader(source)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    print("| Input | `read`, s | Polars, s | Ratio | `read`, peak MB | Polars, peak MB |")
    print("|---|---:|---:|---:|---:|---:|")
    for case, (suffix, _) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"input{suffix}")
            in_new_process(write, case, path)
            (ours, our_peak), (theirs, their_peak) = (
                min(in_new_process(timed, reader, path) for _ in range(REPEATS))
                for reader in (read, getattr(pl, f"read_{KINDS[suffix]}"))
            )
        print(
            f"| {case} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.1f} "
            f"| {our_peak:,.0f} | {their_peak:,.0f} |",
            flush=True,
        )
    frame = verdicts(2_000_000).select("a", "b", "p")
    seconds, _ = min(timed(read, frame) for _ in range(REPEATS))
    print(f"| 2M verdicts, Polars frame | {seconds:.3f} | | | | |")


if __name__ == "__main__":
    main()
