import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from juryrank.errors import JuryWarning


@contextmanager
def quietly() -> Iterator[None]:
    """For work that the user did not ask for, whose warnings would only puzzle or repeat."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", JuryWarning)
        yield
