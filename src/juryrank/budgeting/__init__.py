"""Choose the calls that buy the most ranking. It knows nothing of back ends or stores."""

from juryrank.budgeting.field import Calls, Field
from juryrank.budgeting.goals import Goal
from juryrank.budgeting.rounds import Sampler

__all__ = ["Calls", "Field", "Goal", "Sampler"]
