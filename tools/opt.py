"""The `gapforge-opt` command: `xdsl-opt`, with messages in place of tracebacks."""

import sys

from xdsl.xdsl_opt_main import xDSLOptMain

from ..errors import GapforgeError, printable
from .models import diagnosed


def main() -> None:
    try:
        with diagnosed():
            try:
                tool = xDSLOptMain("xdsl-opt with gapforge's dialects and passes")
            except ValueError as error:
                print(f"error: {error}", file=sys.stderr)
                sys.exit(2)
            tool.run()
    except GapforgeError as error:
        sys.exit(f"error: {printable(str(error))}")
