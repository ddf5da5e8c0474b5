"""The `gapforge-opt` command: `xdsl-opt` with a bench for rules and passes, and no tracebacks."""

import re
import sys
from argparse import ArgumentParser

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import PassPipeline
from xdsl.xdsl_opt_main import xDSLOptMain

from ..errors import GapforgeError, printable
from ..passes.canonicalization import RULES
from ..passes.canonicalization.rule import WATCHER, Rule
from .bench import Bench
from .models import diagnosed

_LARGE_CONSTANT = re.compile(r'dense<(?:"0x[0-9A-Fa-f]{128,}"|\[[^<>"]{200,}\])>')


class Opt(xDSLOptMain):
    def register_all_arguments(self, arg_parser: ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        add = arg_parser.add_argument_group("gapforge").add_argument
        add("--list-patterns", action="store_true", help="Describe the patterns of canonicalize")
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
            print(describe_patterns(), end="") if tool.args.list_patterns else tool.run()
    except GapforgeError as error:
        sys.exit(f"error: {printable(str(error))}")
