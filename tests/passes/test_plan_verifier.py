"""A safe plan, and each way to break it."""

import pytest
from xdsl.parser import Parser

from gapforge import GapforgeError
from gapforge.passes.scheduling.verifier import VerifyPlanPass
from gapforge.tools.models import apply_passes, make_context

LAUNCH = "npu.launch @k({}) at [0, 0] counts [1, 4] steps [0, 0], [4, 4] in @l : !near, !near"
PLAN = {
    "a": "%a = npu.alloc at 768 : !near",
    "b": "%b = npu.alloc at 784 : !near",
    "far": "%far = npu.alloc at 0 : !far",
    "weights": "%w = npu.constant at 0 dense<1> : tensor<16xi8> -> !flash",
    "fetch": "%0 = npu.fetch %far[0], %w[0] size 16 : !far, !flash",
    "fetched": "npu.wait %0",
    "load": "%1 = npu.load %a[0], %far[0] sizes [16] strides [1] : !near, !far",
    "loaded": "npu.wait %1",
    "known": "npu.barrier",
    "there": LAUNCH.format("%a, %b"),
    "written": "npu.barrier",
    "back": LAUNCH.format("%b, %a"),
    "done": "npu.barrier",
    "free": "npu.free %b : !near",
    "even": "%2 = npu.store %a[0], %far[0] sizes [2, 4] strides [8, 1] : !near, !far",
    "odd": "%3 = npu.store %a[8], %far[4] sizes [2, 4] strides [8, 1] : !near, !far",
    "stored": "npu.wait %2\nnpu.wait %3",
}


def verify(**changes):
    types = "".join(
        f"!{name} = memref<16xi8, #npu<memory {memory}>>\n"
        for name, memory in {"near": "l1", "far": "l2", "flash": "flash"}.items()
    )
    body = "\n".join((PLAN | changes).values())
    module = Parser(make_context(), f"{types}func.func @f() {{\n{body}\nfunc.return\n}}")
    apply_passes(module.parse_module(), [VerifyPlanPass(l1=800)])


def test_a_safe_plan_passes():
    verify()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b": "%b = npu.alloc at 780 : !near"}, "overlaps the buffer at 768 of l1"),
        ({"b": "%b = npu.alloc at 788 : !near"}, r"788\.\.804 of l1 are outside 768\.\.800"),
        ({"a": "%a = npu.alloc at 0 : !near"}, r"0\.\.16 of l1 are outside"),
        ({"far": "%far = npu.alloc at 2 : !far"}, "must start at a word"),
        ({"b": "%b = npu.alloc : !near"}, "has no offset"),
        ({"fetched": ""}, "npu.load: another transfer of its bytes is not waited for"),
        ({"loaded": ""}, "npu.launch: a transfer of the buffer is not waited for"),
        ({"loaded": "npu.wait %1\nnpu.wait %1"}, "waited for before"),
        ({"known": ""}, "only core 0 knows"),
        ({"written": ""}, "cores may still write an operand"),
        ({"done": ""}, "npu.free: cores may still use"),
        ({"done": "", "free": ""}, "npu.store: cores may still use"),
        ({"free": "npu.free %a : !near"}, "npu.store: a buffer is freed"),
        ({"odd": PLAN["odd"].replace("%far[4]", "%far[3]")}, "another transfer of its bytes"),
        ({"stored": "npu.wait %2"}, "never waited for"),
    ],
)
def test_an_unsafe_plan_is_refused(changes, message):
    with pytest.raises(GapforgeError, match=message):
        verify(**changes)
