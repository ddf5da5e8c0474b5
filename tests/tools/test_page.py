import os
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from itertools import combinations

import pytest

import gapforge
from gapforge.tools.check import compare
from gapforge.tools.frameworks import Framework
from gapforge.tools.graphs import Node, lanes_of
from gapforge.tools.page import render_page
from gapforge.tools.plans import plan_of
from gapforge.tools.profile import declared_layers
from gapforge.tools.samples import noise
from support.chip import DIGITS, module_of
from support.models import Net

NAME = "</title></svg><img id=bad src=x>\"'&amp;\u202e"
PROBE = """<script>
const clock = document.getElementById("clock"), all = (s) => [...document.querySelectorAll(s)];
clock.value = 50;
clock.dispatchEvent(new Event("input"));
document.body.textContent = "found " + [
  document.getElementById("rate").textContent.replaceAll(",", ""),
  all("#bad, img").length,
  all("#layers tbody tr").length,
  all(".graph").length,
  all("#l1 .values").some((box) => box.getBoundingClientRect().width > 10),
  all(".name").some((cell) => cell.title.includes("<img id=bad src=x>\\"'&amp;")),
  document.documentElement.scrollWidth <= innerWidth,
].join(" ");
</script>"""


@cache
def digits():
    program = gapforge.compile(DIGITS, l1=4_000)
    return program, program.run()


def test_the_page_has_the_figures_and_needs_nothing_else():
    program, result = digits()
    page = render_page(program, result, megahertz=100, imported=gapforge.load(DIGITS))
    for text in f"{result.cycles:,}", f"{1e8 / result.cycles:,.1f}", f"{result.floor:,}":
        assert text in page
    assert re.findall("<h3>([A-Za-z12 ]+) ", page) == ["L1", "L2", "As imported", "After fusion"]
    assert not re.search(r'src=|url\(|href="[^#]|https?:', page)


def test_the_page_says_where_its_cycles_come_from():
    program, result = digits()
    assert "Cycles are measured" in render_page(program, result)
    assert "measured on GVSoC" in render_page(program, replace(result, layers=program.layers))
    page = render_page(program)
    assert "Cycles are the compiler's estimate" in page
    estimate = int(re.search(r'id="total">([\d,]+)', page)[1].replace(",", ""))
    assert estimate == pytest.approx(result.cycles, rel=0.5)
    assert page == render_page(gapforge.compile(DIGITS, l1=4_000))
    assert "After fusion" not in render_page(gapforge.compile(program.module, l1=4_000))


def test_no_two_boxes_of_the_plan_overlap():
    program, result = digits()
    symbols = (op.sym_name.data for op in declared_layers(program.module))
    plan = plan_of(
        program.module, {s: a.cycles for s, a in zip(symbols, result.layers, strict=True)}
    )
    assert plan.groups[-1].end == pytest.approx(1)
    assert {box.holds_weights for box in plan.buffers["l1"]} == {False, True}
    for boxes in plan.buffers.values():
        for a, b in combinations(boxes, 2):
            at_once = min(a.end, b.end) - max(a.start, b.start) > 1e-9
            assert not at_once or a.top <= b.offset or b.top <= a.offset


def test_a_branch_steps_aside_for_the_edge_that_skips_it():
    sources = [], [0], [1], [2], [1, 3], [4]
    assert lanes_of([Node("", [], "", reads) for reads in sources]) == [0, 0, 1, 1, 0, 0]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser(tmp_path):
    net = Net()
    x = net.conv(net.input((1, 8, 8, 4), name=NAME), 4)
    net.op("TANH", [x], net.tensor((1, 8, 8, 4), 1 / 128, name=NAME + "2"))
    program = gapforge.compile(module := module_of(net.build()))
    comparison, result = compare(program, Framework(module), [noise(program.inputs)]), program.run()
    page = render_page(program, result, comparison, imported=module, title=NAME)
    assert "identical" in page
    assert "\u202e" not in page
    (path := tmp_path / "report.html").write_text(page + PROBE, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom window-size=500,900"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = "chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/p"
    done = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, timeout=120)
    assert f"found {5e7 / result.cycles:.1f} 0 3 2 true true true" in done.stdout
