"""The forms in which a kernel turns 32-bit sums into bytes."""

from enum import auto

from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.str_enum import StrEnum


class Form(StrEnum):
    """
    All forms are exact; docs/internals.md gives their arithmetic. The constants follow the weights
    of each block of channels.
    """

    SPLIT = auto()
    """A straight line. Each channel has a limit, two halves of a slope, and an intercept."""
    WIDE = auto()
    """The same with a finer slope, at the price of a `mulhu`."""
    SPLIT_SIGNED = auto()
    """The line has a jump at zero, as TFLite rounds ties away from it."""
    WIDE_SIGNED = auto()
    GENERAL = auto()
    """TFLite's own steps, with a record of multiplier, limits and shifts for each channel."""
    UNIFORM = auto()
    """The same with one record for a block."""

    @property
    def is_line(self) -> bool:
        return self not in (Form.GENERAL, Form.UNIFORM)

    @property
    def is_wide(self) -> bool:
        return self in (Form.WIDE, Form.WIDE_SIGNED)

    @property
    def is_signed(self) -> bool:
        return self in (Form.SPLIT_SIGNED, Form.WIDE_SIGNED)

    @property
    def record_bytes(self) -> int:
        return 12 if not self.is_line else 24 if self.is_signed else 16

    def block_bytes(self, channels: int) -> int:
        """A line's records are followed by a word with each channel's lowest result."""
        records = 1 if self is Form.UNIFORM else channels
        return records * self.record_bytes + 4 * self.is_line


@irdl_attr_definition
class FormAttr(EnumAttribute[Form], SpacedOpaqueSyntaxAttribute):
    name = "npu.form"
