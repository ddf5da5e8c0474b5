"""What holds a network together: its layers, ports, constants and groups."""

from abc import ABC
from enum import auto
from math import prod

from xdsl.dialects.builtin import (
    I64,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolNameConstraint,
    TensorType,
    UnitAttr,
    i8,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Block, Region, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
)
from xdsl.traits import IsTerminator, Pure, SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum

from ..attributes import Array, Ints, Shape, dense, integer, ints, require, shape_of
from ..quant import storage_dtype
from ..shaped import TYPES
from .compute import ComputeOp


@irdl_op_definition
class LayerOp(IRDLOperation):
    """A node of the source model, as reports and messages name it."""

    name = "npu.layer"

    sym_name = prop_def(SymbolNameConstraint())
    node = prop_def(StringAttr)
    kind = prop_def(StringAttr)
    shape = prop_def(Ints)
    macs = prop_def(IntegerAttr[I64])
    dtype = prop_def(StringAttr, default_value=StringAttr("int8"))
    """Of its result, as NumPy names it. On the chip, uint8 is stored 128 lower."""
    cycles = opt_prop_def(IntegerAttr[I64])
    """The cycle model's estimate."""

    traits = traits_def(SymbolOpInterface())
    assembly_format = (
        "$sym_name $node `is` $kind `shape` $shape `macs` $macs (`of` $dtype^)?"
        " (`cycles` $cycles^)? attr-dict"
    )

    def __init__(self, symbol: str, node: str, kind: str, shape: Shape, macs: int, dtype: str):
        names = {"sym_name": symbol, "node": node, "kind": kind, "dtype": dtype}
        super().__init__(
            properties={key: StringAttr(text) for key, text in names.items()}
            | {"shape": ints(shape), "macs": integer(macs)}
        )


def layer_of(op: ComputeOp) -> LayerOp:
    layer = SymbolTable.lookup_symbol(op, op.layer)
    if not isinstance(layer, LayerOp):
        raise VerifyException(f"{op.layer} is no npu.layer")
    return layer


class CastOp(IRDLOperation, ABC):
    """The same bytes as another type."""

    input = operand_def(TensorType | MemRefType)
    output = result_def(TensorType | MemRefType)

    traits = traits_def(Pure())
    assembly_format = "$input" + TYPES

    def __init__(self, input: SSAValue, type: Attribute):
        super().__init__(operands=[input], result_types=[type])

    def verify_(self) -> None:
        types = self.input.type, self.output.type
        counts = {
            prod(type.get_shape()) * storage_dtype(type.element_type).itemsize
            for type in types
            if isa(type, TensorType | MemRefType)
        }
        require(len(counts) == 1, "the number of bytes must not change")


@irdl_op_definition
class PortOp(CastOp):
    """The bytes of an argument of the network. As a tensor they are in L2, or else `in_ram`."""

    name = "npu.port"

    in_ram = opt_prop_def(UnitAttr)

    assembly_format = "$input (`in_ram` $in_ram^)?" + TYPES


@irdl_op_definition
class ResultOp(CastOp):
    """Makes bytes a result of the network. Their buffer is the caller's."""

    name = "npu.result"


@irdl_op_definition
class ReshapeOp(CastOp):
    """Another shape for the same buffer."""

    name = "npu.reshape"


@irdl_op_definition
class PartOp(IRDLOperation):
    """Adjacent bytes of a tensor from an `offset`, in the same buffer."""

    name = "npu.part"

    input = operand_def(TensorType)
    offset = prop_def(IntegerAttr[I64])
    output = result_def(TensorType)

    traits = traits_def(Pure())
    assembly_format = "$input `at` $offset" + TYPES

    def __init__(self, input: SSAValue, offset: int, shape: Shape):
        super().__init__(
            operands=[input],
            result_types=[TensorType(i8, shape)],
            properties={"offset": integer(offset)},
        )

    def verify_(self) -> None:
        room = prod(shape_of(self.input)) - prod(shape_of(self.output))
        require(0 <= self.offset.value.data <= room, "the part must lie within the input")


def locate(value: SSAValue) -> tuple[SSAValue, int]:
    """The tensor whose buffer `value` shares, and where in that it starts."""
    offset = 0
    while isinstance(op := value.owner, ReshapeOp | PartOp):
        value, offset = op.input, offset + (op.offset.value.data if isinstance(op, PartOp) else 0)
    return value, offset


def root_of(value: SSAValue) -> SSAValue:
    return locate(value)[0]


def is_whole(value: SSAValue) -> bool:
    """Whether it fills its buffer."""
    return prod(shape_of(value)) == prod(shape_of(root_of(value)))


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """
    Bytes: a tensor, or a buffer at an `offset` among the constants in L2 or in flash. A `state` has
    its value only until a run changes it.
    """

    name = "npu.constant"

    value = prop_def(DenseIntOrFPElementsAttr)
    offset = opt_prop_def(IntegerAttr[I64])
    is_state = opt_prop_def(UnitAttr)
    output = result_def(TensorType | MemRefType)

    traits = traits_def(Pure())
    assembly_format = "(`state` $is_state^)? (`at` $offset^)? $value attr-dict `->` type($output)"

    def __init__(self, values: Array, type: Attribute | None = None):
        value = dense(values)
        super().__init__(result_types=[type or value.type], properties={"value": value})

    def verify_(self) -> None:
        require(
            self.value.get_element_type() == i8
            and len(self.value) == prod(self.output.type.get_shape()),
            "the value must have a byte for each element of the result",
        )


@irdl_op_definition
class KeepOp(IRDLOperation):
    """Makes a tensor the next run's `state`. Nothing may read that once the tensor is computed."""

    name = "npu.keep"

    input = operand_def(TensorType)
    state = operand_def(TensorType)

    assembly_format = "$input `as` $state attr-dict `:` type(operands)"

    def verify_(self) -> None:
        owner = self.state.owner
        require(isinstance(owner, ConstantOp) and owner.is_state is not None, "it needs a state")
        require(self.input.type == self.state.type, "the state must keep its type")
        require(isinstance(self.input.owner, ComputeOp | GroupOp), "the input must be computed")


class Memory(StrEnum):
    L1 = auto()
    L2 = auto()
    RAM = auto()
    FLASH = auto()

    @property
    def is_external(self) -> bool:
        """Whether it is on the HyperBus, which reaches only L2."""
        return self in (Memory.RAM, Memory.FLASH)


@irdl_attr_definition
class MemoryAttr(EnumAttribute[Memory], SpacedOpaqueSyntaxAttribute):
    name = "npu.memory"


@irdl_op_definition
class YieldOp(IRDLOperation):
    """Gives a group its result."""

    name = "npu.yield"

    value = operand_def(TensorType)

    traits = traits_def(IsTerminator())
    assembly_format = "$value attr-dict `:` type($value)"


@irdl_op_definition
class GroupOp(IRDLOperation):
    """
    Ops that run together, one `tile` of the last one's result at a time. What they pass among
    themselves stays in L1, and the result lives in `home`.

    Tiles go in row-major order, or with `channels_outer` the last axis changes slowest. With
    `double_buffer` transfers overlap the tile before. With `prefetch` the first tile's constants
    arrive during the group before.

    With a `stripe` it runs so many rows at a time, along the first axis of more than one element.
    Groups that are `on_demand` form a band with the next one that isn't, and make their rows only
    when another needs them. Of a result that stays within the band, L2 holds each row only until
    its last use.
    """

    name = "npu.group"

    tile = prop_def(Ints)
    home = prop_def(MemoryAttr)
    channels_outer = opt_prop_def(UnitAttr)
    double_buffer = opt_prop_def(UnitAttr)
    prefetch = opt_prop_def(UnitAttr)
    stripe = opt_prop_def(IntegerAttr[I64])
    on_demand = opt_prop_def(UnitAttr)
    cycles = opt_prop_def(IntegerAttr[I64])
    """The estimate by which it was chosen."""
    body = region_def("single_block")
    output = result_def(TensorType)

    assembly_format = (
        "`tile` $tile `home` $home (`channels_outer` $channels_outer^)?"
        " (`double_buffer` $double_buffer^)? (`prefetch` $prefetch^)?"
        " (`stripe` $stripe^)? (`on_demand` $on_demand^)? (`cycles` $cycles^)?"
        " attr-dict `:` type($output) $body"
    )

    def __init__(self, ops: list[ComputeOp]):
        """One tile, with its result in L2."""
        result = ops[-1].output
        super().__init__(
            result_types=[result.type],
            properties={"tile": ints(shape_of(result)), "home": MemoryAttr(Memory.L2)},
            regions=[Region(Block([*ops, YieldOp.build(operands=[result])]))],
        )

    @property
    def members(self) -> list[ComputeOp]:
        return [op for op in self.body.ops if isinstance(op, ComputeOp)]

    def verify_(self) -> None:
        members, last = self.members, self.body.block.last_op
        require(
            members
            and len(members) == len(self.body.ops) - 1
            and isinstance(last, YieldOp)
            and last.value is members[-1].output
            and last.value.type == self.output.type,
            "a group is computing ops, and yields the result of the last",
        )
        require(self.home.data is not Memory.FLASH, "flash holds only constants")
        require(self.stripe is None or self.stripe.value.data > 0, "a stripe needs a row")
        tile, shape = self.tile.get_values(), shape_of(self.output)
        require(len(tile) == len(shape) and min(tile) > 0, "the tile needs a size for each axis")
        require(
            tile[-1] >= shape[-1] or tile[-1] % members[-1].granule == 0,
            f"the tile's last size must be a multiple of {members[-1].granule}",
        )
