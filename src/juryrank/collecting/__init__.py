"""Ask real judges: items -> plan -> runner -> back ends -> store."""

from juryrank.collecting.checking import check
from juryrank.collecting.runs import collect, estimate

__all__ = ["check", "collect", "estimate"]
