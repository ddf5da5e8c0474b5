"""xDSL's parser, mended for text that would hang it, fill the memory or lose its names."""

import re
from contextlib import suppress

from xdsl.context import Context
from xdsl.dialects.builtin import AnyDenseElement, ModuleOp, RankedStructure
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.parser import Parser, ParserState
from xdsl.utils.lexer import Input, Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from ..dialects.attributes import require
from ..dialects.network import functions
from ..dialects.shaped import require_size
from .importer import malformed


class _Lexer(MLIRLexer):
    # Without the possessive `++`, a file that ends within a string takes exponential time.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        """The printer escapes what is not ASCII, and such a name would come back as bytes."""
        token = super()._lex_string_literal(start_pos)
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token


class _Parser(Parser):
    def __init__(self, context: Context, text: str, name: str):
        super().__init__(context, "", name)
        self._parser_state = ParserState(_Lexer(Input(text, name)))

    def _parse_dense_literal_type(self) -> RankedStructure[AnyDenseElement]:
        """A constant of one value is written out in full."""
        require_size((type := super()._parse_dense_literal_type()).get_shape())
        return type


def parse_mlir(context: Context, data: bytes, name: str, implicit_module: bool = True) -> ModuleOp:
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    with malformed():
        module = _Parser(context, text, name).parse_module(implicit_module)
    for function in functions(module):
        _require_order(function)
    return module


def _require_order(function: FuncOp) -> None:
    """xDSL doesn't check that a value is defined before it is used."""
    seen = set[SSAValue](argument for block in function.walk_blocks() for argument in block.args)
    for op in function.walk(region_first=True):
        require(seen.issuperset(op.operands), f"{op.name} uses a value before it is defined")
        seen.update(op.results)
