"""The forms in which a kernel turns 32-bit sums into bytes."""

from enum import auto

from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.str_enum import StrEnum


class Form(StrEnum):
    """
    All forms are exact; docs/kernels.md gives their arithmetic. The constants follow the weights
    of each block of channels: a record for each channel, or one that is `shared`.
    """

    NARROW = auto()
    """A straight line. A record has a limit, an intercept and a slope."""
    SPLIT = auto()
    """The same with a fraction of the slope after the limit."""
    WIDE = auto()
    """The same with a finer fraction, at the price of a `mulhu`."""
    CENTRED = auto()
    """As `split`, but with signed sums from the middle, so that it needs no lowest result."""
    NARROW_SIGNED = auto()
    """The line has a jump at zero, as TFLite rounds ties away from it."""
    SPLIT_SIGNED = auto()
    WIDE_SIGNED = auto()
    CENTRED_SIGNED = auto()
    NARROW_SHARED = auto()
    SPLIT_SHARED = auto()
    WIDE_SHARED = auto()
    CENTRED_SHARED = auto()
    NARROW_SIGNED_SHARED = auto()
    SPLIT_SIGNED_SHARED = auto()
    WIDE_SIGNED_SHARED = auto()
    CENTRED_SIGNED_SHARED = auto()
    SPLIT_STEEP = auto()
    """For multipliers above 1. A record ends in a left shift and an origin, which come first."""
    WIDE_STEEP = auto()
    SPLIT_SIGNED_STEEP = auto()
    WIDE_SIGNED_STEEP = auto()
    GENERAL = auto()
    """TFLite's own steps, with a record of multiplier, limits and shifts."""
    UNIFORM = auto()
    """The same, shared."""
    SEARCH = auto()
    """Any staircase. A record has the lowest result, then the last sum below each byte."""
    SEARCH_SHARED = auto()

    @property
    def is_narrow(self) -> bool:
        return self.startswith("narrow")

    @property
    def is_wide(self) -> bool:
        return self.startswith("wide")

    @property
    def is_centred(self) -> bool:
        return self.startswith("centred")

    @property
    def is_line(self) -> bool:
        return self.startswith(("narrow", "split", "wide", "centred"))

    @property
    def is_search(self) -> bool:
        return self.startswith("search")

    @property
    def is_signed(self) -> bool:
        return "signed" in self

    @property
    def is_steep(self) -> bool:
        return self.endswith("steep")

    @property
    def is_shared(self) -> bool:
        return self is Form.UNIFORM or self.endswith("shared")

    @property
    def has_lowest(self) -> bool:
        """Whether the records are followed by a word with each channel's lowest result."""
        return self.startswith(("split", "wide"))

    @property
    def record_bytes(self) -> int:
        if not self.is_line:
            return 1024 if self.is_search else 12
        return 16 - 4 * self.is_narrow + 8 * (self.is_signed + self.is_steep)

    def block_bytes(self, channels: int) -> int:
        return (1 if self.is_shared else channels) * self.record_bytes + 4 * self.has_lowest


@irdl_attr_definition
class FormAttr(EnumAttribute[Form], SpacedOpaqueSyntaxAttribute):
    name = "npu.form"
