"""A plan as the sampler sees it: numbered seats and rows in place of keys and texts."""

import numpy as np
import polars as pl

from juryrank.budgeting import Calls, Field
from juryrank.collecting.plan import Plan
from juryrank.collecting.seats import Call
from juryrank.store import FAILED, Store

_OUTCOME = np.dtype([("setup", "i8"), ("key_a", "i8"), ("key_b", "i8"), ("p", "f8")])


class Roster:
    def __init__(self, plan: Plan) -> None:
        self._seats = plan.seats
        self._items = {
            shown: [item for context in plan.contexts for item in plan.items(seat, context)]
            for shown, seat in {seat.shown: seat for seat in plan.seats}.items()
        }
        rows = [(name, row["item"]) for name, rows in plan.contexts.items() for row in rows]
        seats = [(seat.judge, seat.aspect) for seat in plan.seats]
        self.field = Field.of(
            pl.DataFrame(rows, schema=["context", "item"], orient="row"),
            pl.DataFrame(seats, schema=["judge", "aspect"], orient="row"),
            plan.jury.baseline,
        )

    @property
    def keys(self) -> list[list[int]]:
        """All that the store knows the seats and the items by."""
        by_shown = [[item.key for item in items] for items in self._items.values()]
        return [[seat.setup for seat in self._seats], *by_shown, [self.field.baseline]]

    def calls(self, chosen: Calls) -> list[Call]:
        """Contexts with the same texts share their keys, so a call that repeats is dropped."""
        calls = {}
        for number, a, b in np.column_stack([chosen.seat, chosen.a, chosen.b]).tolist():
            seat = self._seats[number]
            call = Call(seat, self._items[seat.shown][a], self._items[seat.shown][b])
            calls[call.key] = call
        return list(calls.values())

    def asked(self, store: Store | None) -> Calls:
        """The calls that the store has a verdict or a failure for."""
        if store is None:
            return Calls.of([])
        outcomes = pl.from_numpy(np.fromiter(store.accounts.outcomes(), _OUTCOME))
        found = pl.concat(self._locate(outcomes, shown) for shown in self._items)
        seat, a, b = found.select("seat", "a", "b").cast(pl.Int64).to_numpy().T
        asked = Calls(seat, a, b, found["p"].replace(FAILED, np.nan).to_numpy())
        return asked.take(np.argsort(self.field.keys(seat, a, b)))

    def _locate(self, outcomes: pl.DataFrame, shown: tuple[str, ...]) -> pl.DataFrame:
        seats = pl.DataFrame({"setup": [seat.setup for seat in self._seats]}).with_row_index("seat")
        found = outcomes.join(seats.filter([s.shown == shown for s in self._seats]), on="setup")
        keys = [item.key for item in self._items[shown]]
        first, second = (
            pl.DataFrame({f"key_{side}": keys, "context": self.field.context}).with_row_index(side)
            for side in "ab"
        )
        return found.join(first, on="key_a").join(second, on=["context", "key_b"])
