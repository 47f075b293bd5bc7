"""From items and a jury to verdicts in a store."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from juryrank.collecting.backends import open_backends
from juryrank.collecting.jury import JurySource, load_jury
from juryrank.collecting.plan import Plan
from juryrank.collecting.progress import Tally, show_progress
from juryrank.collecting.runner import Runner
from juryrank.collecting.seats import Call
from juryrank.errors import JuryError, JuryWarning
from juryrank.judgements import Judgements
from juryrank.reading import read_items
from juryrank.reading.run_store import read_store
from juryrank.store import Failure, Reply, Store

_UNREADABLE_HINT = " A prefill helps a model that does not keep to the labels."


def collect(
    items: Any,
    jury: JurySource,
    store: str | os.PathLike[str] = "run.db",
    *,
    baseline: str | None = None,
    progress: bool = True,
    engine: str = "local",
) -> Judgements:
    """Ask a jury about every ordered pair of each context's items, and return its verdicts.

    Each reply is stored as it arrives, and only what the store lacks is asked.

    Args:
        items: A file or a table with `context`, `context_text`, `item` and `text`.
        jury: The path of a `jury.toml`, the same settings as a dict, or a list of judges.
            A judge in a dict or a list can be a Python function.
        store: The SQLite file that keeps the replies. It is made if it does not exist.
        baseline: Compare each item only with the item of this name, in both orders.
        progress: Show each judge's progress on standard error.
        engine: `local`, or `ray` to spread the local models over a Ray cluster.

    Raises:
        JuryError: If the input is wrong, or once the other judges have finished, if one had to
            be given up. What was answered until then is in the store.
    """
    plan = Plan(read_items(items), load_jury(jury, baseline=baseline))
    path = Path(store).expanduser()
    ask_missing(plan, path, progress, engine)
    return read_store(path)


def ask_missing(plan: Plan, path: Path, progress: bool = True, engine: str = "local") -> None:
    with open_session(plan, path, progress, engine) as session:
        judges = [judge.name for judge in plan.jury.judges]
        session.ask(
            {judge: plan.missing(judge, session.store) for judge in judges},
            counts={judge: sum(1 for _ in plan.missing(judge, session.store)) for judge in judges},
        )


class Session:
    """An open store and a jury that stays loaded from round to round."""

    def __init__(self, store: Store, runner: Runner, progress: bool) -> None:
        self.store = store
        self.runner = runner
        self._progress = progress

    def ask(self, calls: Mapping[str, Iterable[Call]], counts: Mapping[str, int]) -> None:
        """Make one round of calls, of which each judge has `counts`."""
        for judge, count in counts.items():
            self.runner.tallies[judge].planned += count
        with show_progress(self.runner.tallies if self._progress else {}) as tick:
            self.runner.run(calls, tick)


@contextmanager
def open_session(
    plan: Plan, path: Path, progress: bool = True, engine: str = "local"
) -> Iterator[Session]:
    """On leaving, warn of the calls that failed and raise if a judge was given up."""
    with open_backends(plan.jury.judges, engine) as backends, Store.open(path) as store:

        def record(calls: Sequence[Call], replies: Sequence[Reply]) -> None:
            store.record(zip((call.key for call in calls), replies, strict=True))

        plan.register(store)
        with Runner(backends, record) as runner:
            yield Session(store, runner, progress)
    _report(runner.tallies, path)


def _report(tallies: Mapping[str, Tally], path: Path) -> None:
    for judge, tally in tallies.items():
        if tally.failures and not tally.stopped:
            warnings.warn(
                f"The judge {judge!r} failed on {tally.failures.total():,} of {tally.done:,} "
                f"calls, which the next run asks again: {tally.describe_failures()}."
                + _UNREADABLE_HINT
                * (Failure.UNREADABLE in tally.failures),
                JuryWarning,
                stacklevel=6,
            )
    stopped = [f"The judge {j!r} stopped: {t.stopped}" for j, t in tallies.items() if t.stopped]
    if stopped:
        kept = f"Every verdict so far is in {path}, and the next run asks only for the rest."
        raise JuryError("\n".join([*stopped, kept]))
