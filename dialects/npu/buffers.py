"""
A network as commands on buffers of bytes. All cores run them in order. Only core 0 starts and
waits for transfers, so the others learn of a wait at the next barrier.
"""

from abc import ABC
from collections.abc import Sequence
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import (
    I64,
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
    i8,
)
from xdsl.ir import ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import SymbolOpInterface
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ..attributes import Ints, Shape, integer, ints, require
from .structure import Memory, MemoryAttr, ResultOp

PAGE_BYTES = 384
RESERVED_L1 = 2 * PAGE_BYTES
"""The L1 arena starts with two pages of commands: one that runs, and one that arrives."""


def buffer_type(size: int, memory: Memory) -> MemRefType:
    return MemRefType(i8, [size], memory_space=MemoryAttr(memory))


def describe_buffer(value: SSAValue) -> tuple[int, Memory]:
    """Its size, and where it is."""
    type = value.type
    if not (isa(type, MemRefType) and isinstance(type.memory_space, MemoryAttr)):
        raise VerifyException(f"expected a memref in one of the chip's memories, not {type}")
    require(type.element_type == i8 and type.get_num_dims() == 1, "a buffer is a row of bytes")
    return type.get_shape()[0], type.memory_space.data


def _require_within(
    buffer: SSAValue, memories: Sequence[Memory], offset: int, sizes: Shape, strides: Shape
) -> None:
    size, actual = describe_buffer(buffer)
    require(actual in memories, f"expected a buffer in {' or '.join(memories)}, not in {actual}")
    require(len(sizes) == len(strides), "each size needs a stride")
    require(min(sizes, default=1) > 0 <= min(strides, default=0), "a size or stride is too small")
    last = offset + sum((n - 1) * stride for n, stride in zip(sizes, strides, strict=True))
    require(0 <= offset <= last < size, f"bytes {offset}..{last} exceed a buffer of {size}")


@irdl_attr_definition
class TransferType(ParametrizedAttribute, TypeAttribute):
    """A transfer that has started."""

    name = "npu.transfer"


@irdl_op_definition
class AllocOp(IRDLOperation):
    """A buffer that lives until it is freed, at an `offset` in the arena of its memory."""

    name = "npu.alloc"

    offset = opt_prop_def(IntegerAttr[I64])
    output = result_def(MemRefType)

    assembly_format = "(`at` $offset^)? attr-dict `:` type($output)"

    def __init__(self, size: int, memory: Memory):
        super().__init__(result_types=[buffer_type(size, memory)])

    @property
    def is_result(self) -> bool:
        """Then it is the caller's, and lies in no arena."""
        return any(isinstance(use.operation, ResultOp) for use in self.output.uses)

    def span(self, memory: Memory) -> range | None:
        """Its whole words in the arena of a memory, if it is placed there."""
        size, own = describe_buffer(self.output)
        if own is not memory or self.offset is None:
            return None
        return range(self.offset.value.data, self.offset.value.data + size + -size % 4)

    def verify_(self) -> None:
        describe_buffer(self.output)


@irdl_op_definition
class FreeOp(IRDLOperation):
    """Ends a buffer's life."""

    name = "npu.free"

    buffer = operand_def(MemRefType)

    assembly_format = "$buffer attr-dict `:` type($buffer)"

    def __init__(self, buffer: SSAValue):
        super().__init__(operands=[buffer])


class TransferOp(IRDLOperation, ABC):
    """
    Starts to copy between adjacent bytes of L1 and a strided box in L2. Until `npu-stage` has run,
    the box may lie in external memory.
    """

    TO_L1: ClassVar[bool]

    l1 = operand_def(MemRefType)
    l2 = operand_def(MemRefType)
    l1_offset = prop_def(IntegerAttr[I64])
    l2_offset = prop_def(IntegerAttr[I64])
    sizes = prop_def(Ints)
    strides = prop_def(Ints)
    transfer = result_def(TransferType)

    assembly_format = (
        "$l1 `[` $l1_offset `]` `,` $l2 `[` $l2_offset `]` `sizes` $sizes `strides` $strides"
        " attr-dict `:` type(operands)"
    )

    def __init__(
        self,
        l1: SSAValue,
        l1_offset: int,
        l2: SSAValue,
        l2_offset: int,
        sizes: Shape,
        strides: Shape,
    ):
        offsets = {"l1_offset": integer(l1_offset), "l2_offset": integer(l2_offset)}
        super().__init__(
            operands=[l1, l2],
            result_types=[TransferType()],
            properties={**offsets, "sizes": ints(sizes), "strides": ints(strides)},
        )

    @property
    def hull(self) -> range:
        """From the box's first byte in its buffer to its last."""
        axes = zip(self.sizes.get_values(), self.strides.get_values(), strict=True)
        start = self.l2_offset.value.data
        return range(start, start + sum((size - 1) * stride for size, stride in axes) + 1)

    def verify_(self) -> None:
        sizes, strides = self.sizes.get_values(), self.strides.get_values()
        require(strides[-1:] == (1,), "the last stride must be 1")
        far = [Memory.L2, Memory.RAM, Memory.FLASH][: 2 + self.TO_L1]
        _require_within(self.l2, far, self.l2_offset.value.data, sizes, strides)
        _require_within(self.l1, [Memory.L1], self.l1_offset.value.data, (prod(sizes),), (1,))


@irdl_op_definition
class LoadOp(TransferOp):
    name = "npu.load"
    TO_L1: ClassVar = True


@irdl_op_definition
class StoreOp(TransferOp):
    name = "npu.store"
    TO_L1: ClassVar = False


class ExternalOp(IRDLOperation, ABC):
    """
    Asks the controller to copy whole words between L2 and external memory. It serves requests in
    order, so a wait for one is a wait for all before it.
    """

    TO_L2: ClassVar[bool]

    l2 = operand_def(MemRefType)
    l3 = operand_def(MemRefType)
    l2_offset = prop_def(IntegerAttr[I64])
    l3_offset = prop_def(IntegerAttr[I64])
    size = prop_def(IntegerAttr[I64])
    transfer = result_def(TransferType)

    assembly_format = (
        "$l2 `[` $l2_offset `]` `,` $l3 `[` $l3_offset `]` `size` $size"
        " attr-dict `:` type(operands)"
    )

    def __init__(self, l2: SSAValue, l2_offset: int, l3: SSAValue, l3_offset: int, size: int):
        numbers = {"l2_offset": l2_offset, "l3_offset": l3_offset, "size": size}
        super().__init__(
            operands=[l2, l3],
            result_types=[TransferType()],
            properties={name: integer(number) for name, number in numbers.items()},
        )

    def verify_(self) -> None:
        near, far, size = (a.value.data for a in (self.l2_offset, self.l3_offset, self.size))
        require((near | far | size) % 4 == 0, "the offsets and the size must be whole words")
        _require_within(self.l2, [Memory.L2], near, (size,), (1,))
        # An external buffer owns the rest of its last word.
        memories = [Memory.RAM, Memory.FLASH][: 1 + self.TO_L2]
        _require_within(self.l3, memories, far, (size - 3,), (1,))


@irdl_op_definition
class FetchOp(ExternalOp):
    name = "npu.fetch"
    TO_L2: ClassVar = True


@irdl_op_definition
class SpillOp(ExternalOp):
    name = "npu.spill"
    TO_L2: ClassVar = False


@irdl_op_definition
class WaitOp(IRDLOperation):
    """Core 0 waits for a transfer to end."""

    name = "npu.wait"

    transfer = operand_def(TransferType)

    assembly_format = "$transfer attr-dict"

    def __init__(self, transfer: SSAValue):
        super().__init__(operands=[transfer])


@irdl_op_definition
class BarrierOp(IRDLOperation):
    """All cores meet."""

    name = "npu.barrier"

    assembly_format = "attr-dict"


@irdl_op_definition
class KernelOp(IRDLOperation):
    """A kernel that is still to be generated."""

    name = "npu.kernel"

    sym_name = prop_def(SymbolNameConstraint())
    generator = prop_def(StringAttr)
    parameters = prop_def(DictionaryAttr)

    traits = traits_def(SymbolOpInterface())
    assembly_format = "$sym_name $generator $parameters attr-dict"


@irdl_op_definition
class LaunchOp(IRDLOperation):
    """
    Shares (outer, inner) items among the cores. For each outer index of its share, a core calls
    the kernel with a count of inner items, and with each buffer's address for the first of them.
    """

    name = "npu.launch"
    MAX_OPERANDS: ClassVar = 4

    buffers = var_operand_def(MemRefType)
    kernel = prop_def(SymbolRefAttr)
    counts = prop_def(Ints)
    offsets = prop_def(Ints)
    outer_steps = prop_def(Ints)
    inner_steps = prop_def(Ints)
    layer = prop_def(SymbolRefAttr)
    cycles = opt_prop_def(IntegerAttr[I64])
    """An estimate, with a warm cache."""

    assembly_format = (
        "$kernel `(` $buffers `)` `at` $offsets `counts` $counts `steps` $outer_steps `,`"
        " $inner_steps `in` $layer (`cycles` $cycles^)? attr-dict `:` type($buffers)"
    )

    @property
    def addressing(self) -> Sequence[tuple[SSAValue, int, int, int]]:
        """Each buffer with its offset and its two steps."""
        numbers = (a.get_values() for a in (self.offsets, self.outer_steps, self.inner_steps))
        return list(zip(self.buffers, *numbers, strict=True))

    def verify_(self) -> None:
        lengths = {len(x) for x in (self.buffers, self.offsets, self.outer_steps, self.inner_steps)}
        require(len(lengths) == 1, "each buffer needs an offset and two steps")
        require(len(self.buffers) <= self.MAX_OPERANDS, "a kernel takes four buffers at most")
        for buffer, offset, *steps in self.addressing:
            _require_within(buffer, [Memory.L1], offset, self.counts.get_values(), tuple(steps))


@irdl_op_definition
class ObserveOp(IRDLOperation):
    """
    Says that at the next barrier a buffer holds a box of a layer's result, which starts at `origin`
    in a tensor of this `shape`. It costs nothing on the chip: the simulator does the looking.
    """

    name = "npu.observe"

    buffer = operand_def(MemRefType)
    offset = prop_def(IntegerAttr[I64])
    sizes = prop_def(Ints)
    strides = prop_def(Ints)
    origin = prop_def(Ints)
    shape = prop_def(Ints)
    layer = prop_def(SymbolRefAttr)

    assembly_format = (
        "$buffer `[` $offset `]` `sizes` $sizes `strides` $strides `origin` $origin `of` $shape"
        " `in` $layer attr-dict `:` type($buffer)"
    )

    def verify_(self) -> None:
        sizes, strides = self.sizes.get_values(), self.strides.get_values()
        _require_within(self.buffer, [Memory.L1], self.offset.value.data, sizes, strides)
