"""The output folder, without the SDK."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gapforge
from gapforge.backends.names import prefix_for
from support.application import C, program, write_application
from support.chip import DIGITS, EXAMPLES
from support.models import Net

FLAGS = "-target riscv32-freestanding -mcpu=generic_rv32+m+c -std=gnu99 -nostdlib -fno-sanitize=all"
WARNINGS = "-Wall -Wextra -Wundef -Wno-unused-parameter -Werror"
HEADERS = "bsp camera camera/himax flash/hyperflash fs fs/readfs ram ram/hyperram"


def build(folder, *sources, includes=()):
    """Compiles against stand-ins for the SDK's headers, and links with what they leave open."""
    for name in HEADERS.split():
        (path := folder / "sdk/bsp" / f"{name}.h").parent.mkdir(parents=True, exist_ok=True)
        path.write_text('#include "pmsis.h"\n')
    options = *FLAGS.split(), *WARNINGS.split(), *(f"-I{path}" for path in (C, "sdk", *includes))
    command = sys.executable, "-m", "ziglang", "cc", *options, *sources, "-r", "-o", "linked.o"
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "cache"))
    subprocess.run(command, cwd=folder, env=os.environ | caches, check=True)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_two_networks_link_into_one_application(tmp_path):
    write_application(tmp_path)
    sources = sorted(tmp_path.glob("*/*.c"))
    assert len(sources) == 4
    build(tmp_path, "application.c", *sources, includes=("camera", "other"))


@pytest.mark.parametrize("main", ["selftest/main.c", EXAMPLES / "aideck/main.c"])
def test_a_network_within_l2_compiles_with_each_main(main, tmp_path):
    program("classifier").write(tmp_path)
    build(tmp_path, main, *tmp_path.glob("*.c"), includes=".")


def test_a_network_with_ports_in_hyperram_compiles(tmp_path):
    program("large").write(tmp_path)
    build(tmp_path, "selftest/main.c", *tmp_path.glob("*.c"), includes=".")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_fragments_name_their_files_from_any_folder(tmp_path):
    write_application(tmp_path)
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/Makefile").write_text(
        "APP_SRCS = main.c\ninclude ../camera/camera.mk ../other/other.mk\n"
        "all:; @echo $(APP_SRCS) $(READFS_FILES) $(APP_INC)\n"
    )
    named = subprocess.check_output(["make", "-s"], cwd=tmp_path / "deep", text=True).split()
    wanted = (path for glob in ("*/*.c", "*/*_weights.bin") for path in tmp_path.glob(glob))
    folders = tmp_path / "camera", tmp_path / "other"
    assert sorted(named) == sorted(map(str, ("main.c", *wanted, *folders)))


def test_the_header_describes_the_ports(tmp_path):
    (digits := program("classifier")).write(tmp_path)
    (tmp_path / "check.c").write_text(f"""
        #include "classifierKernels.h"
        _Static_assert(CLASSIFIER_INPUT0_DIM1 == 244 && CLASSIFIER_INPUT0_DIM2 == 324, "");
        _Static_assert(CLASSIFIER_INPUT0_BYTES == 324 * 244 && (classifier_input0_t)-1 == 255, "");
        _Static_assert(CLASSIFIER_OUTPUT0_RANK == 2 && CLASSIFIER_OUTPUT0_ZERO_POINT == -128, "");
        _Static_assert(CLASSIFIER_OUTPUT0_SCALE == 1.0f / 256, "");
        _Static_assert(CLASSIFIER_L1_BYTES == {digits.memory.l1}, "");
    """)
    build(tmp_path, "check.c")
    assert "Output_1: 10 of int16_t" in (tmp_path / "classifierKernels.h").read_text()


def test_names_stay_text(tmp_path):
    net, name = Net(), '*/ #error $(error x) "é\x1b\\\n??/'
    x = net.input((4,), name=name)
    net.op("RELU", [x], net.tensor((4,), *net.quantization(x), name=name[::-1]))
    (path := tmp_path / "3 é $(x);#.TFLITE").write_bytes(net.build())
    gapforge.compile(path).write(out := tmp_path / "a b")
    for file in (*out.glob("*.[ch]"), out / "model_3_e_x.mk", *out.glob("selftest/*")):
        assert not {"#error", "$(error", "??"} & set(file.read_text("ascii").split())
    build(out, "selftest/main.c", *out.glob("*.c"), includes=".")


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("Über net-v1.2.onnx", "Uber_net_v1_2"), ("猫.h5", "model"), ("pi.pb", "model_pi")],
)
def test_the_prefix_follows_the_name_of_the_file(name, prefix):
    assert prefix_for(Path(name)) == prefix


@pytest.mark.parametrize("prefix", ["", "3d", "a b", "a\n", "é", "../a", "pi", "GF_x", "a" * 65])
def test_a_prefix_that_c_cannot_take_is_refused(prefix):
    with pytest.raises(gapforge.GapforgeError, match="the prefix"):
        gapforge.compile(DIGITS, prefix=prefix)


def test_the_same_input_gives_the_same_bytes(tmp_path):
    for seed in "1", "2":
        (folder := tmp_path / seed).mkdir()
        shutil.copy(DIGITS, folder)
        code = "from gapforge.tools.cli import app; app()"
        command = sys.executable, "-c", code, "compile", folder / DIGITS.name, "-o", folder / "out"
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([*command, "--l1=3000", "--l2=20000"], env=environment, check=True)
    first, second = (contents(tmp_path / seed / "out") for seed in "12")
    assert Path("flash.bin") in first
    assert first == second
