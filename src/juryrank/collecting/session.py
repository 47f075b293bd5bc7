"""An open store and a loaded jury, for one round of calls or many."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from juryrank.collecting.backends import Backend, open_backends
from juryrank.collecting.jury import HttpJudge
from juryrank.collecting.plan import Plan
from juryrank.collecting.progress import Tally, show_progress
from juryrank.collecting.purse import Purse
from juryrank.collecting.runner import Runner
from juryrank.collecting.seats import Call
from juryrank.errors import JuryError, JuryWarning
from juryrank.store import Failure, Reply, Store

_UNREADABLE_HINT = " A prefill helps a model that does not keep to the labels."


def ask_missing(plan: Plan, path: Path, progress: bool = True, engine: str = "local") -> None:
    with open_session(plan, path, progress, engine) as session:
        judges = [judge.name for judge in plan.jury.judges]
        session.ask(
            {judge: plan.missing(judge, session.store) for judge in judges},
            counts={judge: sum(1 for _ in plan.missing(judge, session.store)) for judge in judges},
        )
        if not any(tally.stopped for tally in session.runner.tallies.values()):
            session.store.accounts.note_completion()


class Session:
    """An open store and a jury that stays loaded from round to round."""

    def __init__(self, store: Store, runner: Runner, tick: Callable[[], None]) -> None:
        self.store = store
        self.runner = runner
        self._tick = tick

    def ask(self, calls: Mapping[str, Iterable[Call]], counts: Mapping[str, int]) -> None:
        """Make one round of calls, of which each judge has `counts`."""
        for judge, count in counts.items():
            self.runner.tallies[judge].planned += count
        self.runner.run(calls, self._tick)
        self._tick()


@contextmanager
def open_session(
    plan: Plan, path: Path, progress: bool = True, engine: str = "local", purse: Purse | None = None
) -> Iterator[Session]:
    """On leaving, warn of the calls that failed and raise if a judge was given up."""
    with open_backends(plan.jury.judges, engine) as backends, Store.open(path) as store:
        if purse:
            backends |= _metered(plan, purse)

        def record(calls: Sequence[Call], replies: Sequence[Reply]) -> None:
            store.record(zip((call.key for call in calls), replies, strict=True))
            if purse:
                purse.settle(calls, replies)

        plan.register(store)
        with (
            Runner(backends, record) as runner,
            show_progress(runner.tallies if progress else {}) as tick,
        ):
            yield Session(store, runner, tick)
    _report(runner.tallies, path, "a run without a budget" if purse else "the next run")


def _metered(plan: Plan, purse: Purse) -> dict[str, Backend]:
    served = [judge for judge in plan.jury.judges if isinstance(judge, HttpJudge)]
    if not served:
        return {}
    from juryrank.collecting.metered import MeteredBackend

    return {judge.name: MeteredBackend(judge, purse) for judge in served}


def _report(tallies: Mapping[str, Tally], path: Path, later: str) -> None:
    for judge, tally in tallies.items():
        if tally.failures and not tally.stopped:
            warnings.warn(
                f"The judge {judge!r} failed on {tally.failures.total():,} of {tally.done:,} "
                f"calls, which {later} asks again: {tally.describe_failures()}."
                + _UNREADABLE_HINT
                * (Failure.UNREADABLE in tally.failures),
                JuryWarning,
                stacklevel=6,
            )
    stopped = [f"The judge {j!r} stopped: {t.stopped}" for j, t in tallies.items() if t.stopped]
    if stopped:
        kept = f"Every verdict so far is in {path}, and the next run asks only for the rest."
        raise JuryError("\n".join([*stopped, kept]))
