"""Ask real judges: items -> plan -> runner -> back ends -> store."""

from juryrank.collecting.checking import check
from juryrank.collecting.costs import estimate
from juryrank.collecting.session import collect

__all__ = ["check", "collect", "estimate"]
