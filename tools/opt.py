"""The `gapforge-opt` command: `xdsl-opt` with a bench for rules and passes, and no tracebacks."""

import re
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import IO

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import PassPipeline
from xdsl.xdsl_opt_main import xDSLOptMain

from ..errors import GapforgeError, printable
from ..frontends.files import require_model
from ..frontends.mlir import parse_mlir
from ..passes.canonicalization import RULES
from ..passes.canonicalization.rule import WATCHER, Rule
from .bench import Bench
from .manual import describe_dialects
from .models import diagnosed

_LARGE_CONSTANT = re.compile(r'dense<(?:"0x[0-9A-Fa-f]{128,}"|\[[^<>"]{200,}\])>')


class Opt(xDSLOptMain):
    def register_all_arguments(self, arg_parser: ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        add = arg_parser.add_argument_group("gapforge").add_argument
        add("--list-patterns", action="store_true", help="Describe the patterns of canonicalize")
        add("--describe", action="store_true", help="Describe the passes and the dialects")
        for flag, help in ("--only", "Run no other patterns"), ("--skip", "Leave this pattern out"):
            add(
                flag,
                action="append",
                default=[],
                metavar="PATTERN",
                help=f"{help}; may be repeated",
            )
        add("--count-patterns", action="store_true", help="Say how often each pattern fired")
        add("--check", action="store_true", help="Run the interpreter after every pass and rewrite")
        add("--dump", action="store_true", help="Print the IR to stderr after each pass")
        add("--elide-constants", action="store_true", help="Leave large constants out of the IR")

    def get_input_stream(self) -> tuple[IO[bytes], str]:
        """An empty file is an empty module, and a pipe can be read only once."""
        if (path := Path(self.args.input_file or "")).is_file() and path.stat().st_size:
            require_model(path)
        stream, suffix = super().get_input_stream()
        if suffix.lower() not in self.available_frontends:
            raise GapforgeError(
                f"{path}: the name must end in .{', .'.join(self.available_frontends)}"
            )
        return stream, suffix.lower()

    def parse_chunk(
        self, chunk: IO[bytes], file_extension: str, start_offset: int = 0
    ) -> ModuleOp | None:
        if (self.args.frontend or file_extension) != "mlir":
            return super().parse_chunk(chunk, file_extension, start_offset)
        implicit = not self.args.no_implicit_module
        return parse_mlir(self.ctx, chunk.read(), self.get_input_name(), implicit)

    def apply_passes(self, prog: ModuleOp) -> None:
        bench = Bench(self.args.only, self.args.skip)
        token = WATCHER.set(bench)
        try:
            if self.args.check:
                prog.verify()
                bench.record(prog)
            for passes in [(step,) for step in self.pipeline.passes] or [()]:
                PassPipeline(passes, self.pipeline.callback).apply(self.ctx, prog)
                for step in passes:
                    bench.check_pass(step.name, prog)
                    if self.args.dump:
                        print(f"// After {step.name}\n{self._elided(str(prog))}\n", file=sys.stderr)
        finally:
            WATCHER.reset(token)
        if self.args.count_patterns:
            for name, count in bench.counts.most_common():
                print(f"{count:8} {name}", file=sys.stderr)

    def output_resulting_program(self, prog: ModuleOp) -> str:
        return self._elided(super().output_resulting_program(prog))

    def _elided(self, text: str) -> str:
        return (
            _LARGE_CONSTANT.sub("dense_resource<__elided__>", text)
            if self.args.elide_constants
            else text
        )


def _start() -> Opt:
    try:
        tool = Opt("xdsl-opt with gapforge's dialects and passes")
        if unknown := {*tool.args.only, *tool.args.skip} - Rule.names:
            raise ValueError(f"there is no pattern {min(unknown)!r}; see --list-patterns")
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    return tool


def describe_patterns() -> str:
    """As a table in Markdown."""
    rows = (f"| `{rule.name}` | {' '.join((rule.__doc__ or '').split())} |\n" for rule in RULES)
    return "| Pattern | Rule |\n|---|---|\n" + "".join(rows)


def main() -> None:
    try:
        with diagnosed():
            tool = _start()
            if tool.args.list_patterns or tool.args.describe:
                print(describe_dialects() if tool.args.describe else describe_patterns(), end="")
            else:
                tool.run()
    except GapforgeError as error:
        sys.exit(f"error: {printable(str(error))}")
