"""Time `read`, with all its checks, beside Polars reading the same data unchecked."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from juryrank.reading import read

REPEATS = 3
POLARS = {".csv": "read_csv", ".jsonl": "read_ndjson", ".parquet": "read_parquet"}

# Run in a process of its own, so that the peak memory is that of one reading.
MEASURE = """
import json, sys, time, polars
from juryrank.reading import read
reader = read if sys.argv[1] == "read" else getattr(polars, sys.argv[1])
start = time.perf_counter()
result = reader(sys.argv[2])
seconds = time.perf_counter() - start
status = dict(line.split(":") for line in open("/proc/self/status") if line.startswith(("Vm", "Rss")))
print(json.dumps([seconds, int(status["RssAnon"].split()[0]) / 1024]))
"""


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


def measure(reader, path):
    command = [sys.executable, "-c", MEASURE, reader, str(path)]
    return min(json.loads(subprocess.check_output(command)) for _ in range(REPEATS))


def file_cases():
    yield "10M verdicts, CSV", "large.csv", verdicts(10_000_000)
    yield "10M verdicts, Parquet", "large.parquet", verdicts(10_000_000)
    yield "1M verdicts, JSON Lines", "large.jsonl", verdicts(1_000_000)
    reasoning = pl.format("{}" + " because" * 250, pl.int_range(pl.len()))
    yield (
        "200k verdicts with 2 kB of text, CSV",
        "texts.csv",
        verdicts(200_000).with_columns(reasoning=reasoning),
    )
    yield "1,000 verdicts, CSV", "small.csv", verdicts(1_000)
    yield "20,000 items rated by 5 judges, Parquet", "ratings.parquet", ratings(20_000, 5)


def main():
    print("| Input | `read`, s | Polars, s | Ratio | `read` holds, MB | Polars holds, MB |")
    print("|---|---:|---:|---:|---:|---:|")
    for label, name, table in file_cases():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            reader = POLARS[path.suffix]
            getattr(table, reader.replace("read", "write"))(path)
            (ours, held), (theirs, they_hold) = measure("read", path), measure(reader, path)
        print(
            f"| {label} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.1f} "
            f"| {held:,.0f} | {they_hold:,.0f} |",
            flush=True,
        )
    table = verdicts(2_000_000).select("a", "b", "p")
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        read(table)
        seconds.append(time.perf_counter() - start)
    print(f"| 2M verdicts, Polars frame | {min(seconds):.3f} | | | | |")


if __name__ == "__main__":
    main()
