"""The two ways in which juryrank objects to its input."""


class JuryError(ValueError):
    """A mistake in the input or the settings. The message names the cause."""


class JuryWarning(UserWarning):
    """The result stands, but something about it deserves a look."""
