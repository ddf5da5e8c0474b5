"""The page on dialects and passes, from their own definitions."""

from dataclasses import fields

from xdsl.irdl import IRDLOperation

from .universe import UNIVERSE

_FAMILY = 6
_DIALECTS = {
    "tf": "TensorFlow's ops on static, channels-last tensors, float or quantised.",
    "quant": "Quantised element types, spelled as in MLIR: `!quant.uniform<i8:f32, 0.5:-128>`.",
    "npu": "Integer ops on tensors of bytes, their groups, and then commands on buffers.",
    "xpulp": "XpulpV2 instructions and structured loops, beside xDSL's `riscv`.",
}


def _meaning(kind: type) -> str:
    """Its own docstring, or the one that it shares with a few siblings."""
    base = kind.__mro__[1]
    is_family = base.__module__.startswith("gapforge.") and len(base.__subclasses__()) <= _FAMILY
    text = kind.__doc__ or (base.__doc__ if is_family else "") or ""
    return " ".join(text.split()).replace("|", "\\|")


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _row(op: type[IRDLOperation]) -> str:
    definition = op.get_irdl_definition()
    operands, properties = [name for name, _ in definition.operands], list(definition.properties)
    return f"| `{op.name}` | {_names(operands)} | {_names(properties)} | {_meaning(op)} |"


def describe_dialects() -> str:
    """As Markdown."""
    lines = ["# Dialects and passes", "", "`gapforge-opt --describe` prints this page."]
    lines += "", "## Passes", "", "In the order of a compile, after `canonicalize`.", ""
    lines += "| Pass | Options | Does |", "|---|---|---|"
    for name, factory in UNIVERSE.all_passes.items():
        kind = factory()
        options = [f"{field.name}={field.default}".lower() for field in fields(kind)]
        lines.append(f"| `{name}` | {_names(options)} | {_meaning(kind)} |")
    for name, text in _DIALECTS.items():
        lines += "", f"## `{name}`", "", text
        ops = [
            op for op in UNIVERSE.all_dialects[name]().operations if issubclass(op, IRDLOperation)
        ]
        if ops:
            lines += "", "| Op | Operands | Properties | Meaning |", "|---|---|---|---|"
            lines += map(_row, sorted(ops, key=lambda op: op.name))
    return "\n".join(lines) + "\n"
