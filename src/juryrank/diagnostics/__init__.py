"""Whom to trust: each judge's consistency and biases, and advice about the jury.

`cycles`, `estimates`, `favours`, `habits`, `kinship` and `selection` see arrays only.
"""

from juryrank.diagnostics.advice import Advice, advise
from juryrank.diagnostics.judges import diagnose

__all__ = ["Advice", "advise", "diagnose"]
