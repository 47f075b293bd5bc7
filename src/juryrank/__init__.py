"""Turn a jury of LLM judges into a ranking people can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from juryrank.errors import JuryError, JuryWarning

if TYPE_CHECKING:
    from juryrank.collecting import collect
    from juryrank.judgements import Judgements
    from juryrank.reading import read

__all__ = ["Judgements", "JuryError", "JuryWarning", "collect", "read"]

# Imported on first use, so that `juryrank --help` loads neither NumPy nor Polars.
_HOMES = {
    "Judgements": "judgements",
    "collect": "collecting",
    "read": "reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'juryrank' has no attribute {name!r}")
    return getattr(import_module(f"juryrank.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
