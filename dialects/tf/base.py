"""What all `tf` ops share."""

from abc import ABC
from enum import auto

from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Operation, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import irdl_attr_definition, prop_def, traits_def
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait, Pure
from xdsl.utils.str_enum import StrEnum

from ..attributes import element_of, require, shape_of
from ..quant import UniformType, storage_dtype
from ..shaped import ShapedOp


class Activation(StrEnum):
    NONE = auto()
    RELU = auto()
    RELU6 = auto()


@irdl_attr_definition
class ActivationAttr(EnumAttribute[Activation], SpacedOpaqueSyntaxAttribute):
    name = "tf.activation"


class HasPatterns(HasCanonicalizationPatternsTrait):
    """Gives the stock `canonicalize` pass the patterns rooted at an op."""

    def get_patterns(self, op: type[Operation]) -> tuple[RewritePattern, ...]:
        from ...passes.canonicalization import patterns_for

        return patterns_for(op)

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return ()


class TFOp(ShapedOp, ABC):
    """A pure op on tensors of static shape, channels last."""

    traits = traits_def(Pure(), HasPatterns())

    @property
    def kind(self) -> str:
        """TensorFlow's name for it."""
        return self.name.removeprefix("tf.")

    @property
    def macs(self) -> int:
        """The multiplications by a weight."""
        return 0

    def verify_(self) -> None:
        super().verify_()
        for value in (*self.operands, self.output):
            element, shape = element_of(value), shape_of(value)
            storage_dtype(element)
            if isinstance(element, UniformType) and (axis := element.axis) is not None:
                require(
                    axis < len(shape) and shape[axis] == len(element.scales),
                    f"axis {axis} needs one scale for each index",
                )
        self.verify_elements()

    def verify_elements(self) -> None:
        """By default the op keeps stored values as they are, so it can't move the zero point."""
        before, after = element_of(self.operands[0]), element_of(self.output)
        if isinstance(before, UniformType) and isinstance(after, UniformType):
            # Converters leave such scales a rounding error apart, and TFLite accepts this much.
            alike = (
                (before.storage, before.zero_point) == (after.storage, after.zero_point)
                and before.axis is after.axis is None
                and abs(before.scale - after.scale) <= 1e-6
            )
        else:
            alike = before == after
        require(alike, "the input and the result must have one element type")


class ActivatedOp(TFOp, ABC):
    """An op that can end in a fused activation."""

    activation = prop_def(ActivationAttr, default_value=ActivationAttr(Activation.NONE))


ACTIVATION = " (`then` $activation^)?"
"""The part of an assembly format that shows a fused activation."""


def require_like_activations(*values: SSAValue) -> None:
    """All are float, or all are quantised per tensor to one storage type."""
    elements = [element_of(value) for value in values]
    kinds = {(isinstance(e, UniformType), storage_dtype(e)) for e in elements}
    require(len(kinds) == 1, "the input and the result must be stored alike")
    for element in elements:
        if isinstance(element, UniformType):
            require(element.axis is None, "an activation has one scale")
        else:
            require(storage_dtype(element).kind == "f", "expected float or quantised elements")
