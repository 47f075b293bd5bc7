import numpy as np
import polars as pl

PUBLISHED = ["avg-prob", "hard-bt", "soft-bt", "bt-sigma", "bt-sigma-asp", "hard-bt-sigma"]
UNLABELLED = [*PUBLISHED, "robust-bt-sigma"]
BRADLEY_TERRY = UNLABELLED[1:]


def table(rows, columns=("a", "b", "p")):
    return pl.DataFrame(rows, schema=list(columns), orient="row", strict=False)


def column(result, name="score", by="item"):
    frame = result.judges if by == "judge" else result.items
    return dict(zip(frame[by], frame[name], strict=True))


def scores(result):
    """The scores in an order that does not depend on them."""
    items = result.items
    return items.sort(x for x in ("context", "aspect", "item") if x in items)["score"].to_numpy()


def assert_same_scores(one, other, tolerance=1e-7):
    np.testing.assert_allclose(scores(one), scores(other), atol=tolerance, rtol=0)


def mirrored(verdicts, where=True):
    swap = pl.when(where)
    return verdicts.with_columns(
        a=swap.then("b").otherwise("a"),
        b=swap.then("a").otherwise("b"),
        p=swap.then(1 - pl.col("p")).otherwise("p"),
    )
