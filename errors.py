"""The exceptions that reach users, and names as users see them."""


class GapforgeError(Exception):
    """A model, data or option that can't be used. The message names the cause."""


class BudgetError(GapforgeError):
    """The message says what needs how much. `needed` is a budget with which that fits."""

    def __init__(self, message: str, needed: int):
        super().__init__(message)
        self.needed = needed


class SimulationError(GapforgeError):
    """A program did something that would hang the chip or corrupt its memory."""


def printable(text: str) -> str:
    """Names come from the user's files, and must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def shortened(name: str, width: int) -> str:
    """On one line. Converters put what tells nodes apart at the end of long names."""
    name = printable(name).replace("\n", " ")
    return name if len(name) <= width else "..." + name[3 - width :]
