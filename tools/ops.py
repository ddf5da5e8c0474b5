"""What imports and what runs on the chip, from the frontends' and the lowering's own tables."""

from collections.abc import Iterable
from textwrap import fill

from ..dialects import tf
from ..frontends.onnx.operators import OPERATORS as ONNX
from ..frontends.tensorflow.operators import OPERATORS as TENSORFLOW
from ..frontends.tflite.operators import QUANTIZED_TYPES
from ..passes.lowering.ops import has_kernel
from ..passes.quantization.expansion import RULES


def _section(title: str, names: Iterable[str]) -> str:
    listed = ", ".join(sorted(names, key=str.lower))
    return f"## {title}\n\n{fill(listed, 100)}\n"


def describe_ops() -> str:
    """As Markdown."""
    kinds = [op for op in tf.TF.operations if op not in (tf.ConstOp, tf.DequantizeOp)]
    direct = {op.name for op in kinds if has_kernel(op)}
    expanded = {op.name for op in kinds if any(issubclass(op, r.root()) for r in RULES)} - direct
    sections = [
        "# Ops\n\n`gapforge ops` prints this page. [importing.md](importing.md) has the limits.\n",
        _section("`tf` ops that run on the chip", direct),
        _section("`tf` ops that run on the chip in parts, from a float model", expanded),
        _section(
            "`tf` ops that run only on the reference", {op.name for op in kinds} - direct - expanded
        ),
        *(
            _section(f"TFLite, {' or '.join(['unquantised', *types.split()])}", rules)
            for types, rules in QUANTIZED_TYPES.items()
        ),
        _section("ONNX", ONNX),
        _section("TensorFlow, SavedModel and Keras", filter(str.isidentifier, TENSORFLOW)),
    ]
    return "\n".join(sections)
