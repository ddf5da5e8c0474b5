import os
import re
from pathlib import Path

import pytest
from xdsl.parser import Parser

from gapforge.passes.canonicalization import RULES
from gapforge.passes.canonicalization.rule import WATCHER
from gapforge.tools.bench import Bench
from gapforge.tools.models import canonicalize, make_context
from support.graphs import random_module

GRAPHS, SHARDS = int(os.environ.get("GRAPHS", 600)), 4


class Bounded(Bench):
    def fired(self, rule, value):
        assert self.counts.total() < 5_000, f"it goes on: {self.counts.most_common(3)}"
        super().fired(rule, value)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_random_graphs_keep_their_results(shard):
    size = GRAPHS // SHARDS
    for seed in range(shard * size, (shard + 1) * size):
        module, bench = random_module(seed), Bounded()
        bench.record(module)
        token = WATCHER.set(bench)
        try:
            canonicalize(module)
            bench.counts.clear()
            canonicalize(module)
            assert not bench.counts, "a second run finds more"
        except Exception as error:
            error.add_note(f"In random_module({seed})")
            raise
        finally:
            WATCHER.reset(token)


def test_every_rule_has_a_filecheck_test():
    files = (Path(__file__).parents[1] / "filecheck/canonicalize").glob("*.mlir")
    tested = {name for file in files for name in re.findall(r"// RULE: (.*)", file.read_text())}
    assert tested == {rule.name for rule in RULES}


def test_random_graphs_print_and_parse_back():
    for seed in range(100):
        canonicalize(module := random_module(seed))
        assert Parser(make_context(), str(module)).parse_module().is_structurally_equivalent(module)
