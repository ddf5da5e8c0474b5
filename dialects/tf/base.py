"""What all `tf` ops share."""

from abc import ABC

from xdsl.ir import Operation, SSAValue
from xdsl.irdl import prop_def, traits_def
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait, Pure
from xdsl.utils.exceptions import VerifyException

from ..attributes import element_of, require, shape_of
from ..quant import UniformType, are_alike, storage_dtype
from ..shaped import ShapedOp
from .epilogues import NONE, ActivationAttr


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
        self.require_unchanged(self.operands[0])

    def require_unchanged(self, operand: SSAValue) -> None:
        before, after = element_of(operand), element_of(self.output)
        require(getattr(before, "axis", None) is None, "an activation has one scale")
        require(are_alike(before, after), "the input and the result must have one element type")


class ActivatedOp(TFOp, ABC):
    """An op that can end in a fused activation."""

    activation = prop_def(ActivationAttr, default_value=ActivationAttr(NONE))

    def verify_(self) -> None:
        super().verify_()
        self.verify_activation(self.activation)

    def verify_activation(self, activation: ActivationAttr) -> None:
        kind, function = kind_of(self.output), activation.data
        require(
            kind == "f" or function == NONE or (kind == "q" and function.limits),
            "only a float op takes any activation, and a quantised one a clamp",
        )


ACTIVATION = " (`then` $activation^)?"
"""The part of an assembly format that shows a fused activation."""


class MovementOp(TFOp, ABC):
    """An op whose result is made of its first operand's elements, as they are stored."""


def kind_of(value: SSAValue) -> str:
    """NumPy's letter for the elements: b, i, u or f; or q for quantised ones."""
    element = element_of(value)
    return "q" if isinstance(element, UniformType) else storage_dtype(element).kind


def require_alike(kinds: str, *values: SSAValue) -> None:
    """All have one element type, of one of these kinds. Quantised ones may differ in scale."""
    names = {"b": "boolean", "i": "integer", "u": "unsigned", "f": "float", "q": "quantised"}
    for value in values:
        element = element_of(value)
        if kind_of(value) not in kinds:
            wanted = " or ".join(names[kind] for kind in kinds)
            raise VerifyException(f"expected {wanted} elements, not {element}")
        require(getattr(element, "axis", None) is None, "an activation has one scale")
    stored = {(kind_of(value), storage_dtype(element_of(value))) for value in values}
    require(len(stored) <= 1, "the operands and the result must be stored alike")
