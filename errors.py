"""The exceptions that reach users."""


class GapforgeError(Exception):
    """A model, data or option that can't be used. The message names the cause."""


class SimulationError(GapforgeError):
    """A program did something that would hang the chip or corrupt its memory."""


def printable(text: str) -> str:
    """Names come from the user's files, and must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
