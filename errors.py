"""The exceptions that reach users."""


class GapforgeError(Exception):
    """A model, data or option that can't be used. The message names the cause."""


class SimulationError(GapforgeError):
    """A program did something that would hang the chip or corrupt its memory."""
