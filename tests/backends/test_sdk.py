"""Builds with the SDK's own Makefiles, and runs on GVSoC. It needs the SDK's compiler on PATH."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gapforge
from support.application import frame, program, write_application
from support.chip import DIGITS, module_of
from support.models import Net

SDK = Path(os.environ.get("GAP_SDK_HOME", ""))
pytestmark = [
    pytest.mark.skipif(
        not (SDK / "configs").is_dir() or not shutil.which("riscv32-unknown-elf-gcc"),
        reason="needs the GAP SDK and its compiler",
    ),
    pytest.mark.xdist_group("sdk"),
]


@pytest.fixture(scope="module", params=["freertos", "pulpos"])
def make(request, tmp_path_factory):
    """All builds share a folder, so that FreeRTOS is compiled once."""
    if request.param == "pulpos" and not (SDK / "install/GAP8_V3/lib/gap/librt.a").exists():
        pytest.skip("pulp-os is not built in this SDK")
    build = tmp_path_factory.mktemp("build")

    def run(folder):
        (build / "main.o").unlink(missing_ok=True)
        script = 'source "$GAP_SDK_HOME/configs/gapuino_v3.sh" && exec timeout 100 make "$@"'
        options = "platform=gvsoc", f"PMSIS_OS={request.param}", f"BUILDDIR={build}"
        command = "bash", "-c", script, "-", "all", "run", *options
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert not re.search(rf"{folder.parent}\S*\.[ch]:\S* warning", done.stderr), done.stderr
        assert ("PASS" in done.stdout) == (done.returncode == 0), done.stdout + done.stderr
        return done.stdout

    return run


def test_the_self_test_passes_in_the_cycles_of_the_bare_program(make, tmp_path):
    (digits := gapforge.compile(DIGITS)).write(tmp_path)
    cycles = re.search(r"cycles (\d+)\nPASS", make(tmp_path / "selftest"))
    assert 0 < int(cycles[1]) - digits.run().cycles < 6_000


def test_the_self_test_with_ports_in_hyperram_and_with_wrong_files(make, tmp_path):
    (large := program("large")).write(tmp_path)
    assert len(large.ports_in_ram) == 2
    assert "PASS" in make(tmp_path / "selftest")

    inputs = (path := tmp_path / "selftest/inputs.bin").read_bytes()
    path.write_bytes(inputs[:20_000] + bytes(len(inputs) - 20_000))
    assert "FAIL: output0 differs after byte 1024" in make(tmp_path / "selftest")
    weights = (path := tmp_path / "large_weights.bin").read_bytes()
    path.write_bytes(weights[:-4] + bytes(4))
    assert "FAIL: large_init gave error 5" in make(tmp_path / "selftest")


def test_two_networks_and_the_entry_points_of_the_vendor(make, tmp_path):
    write_application(folder := tmp_path / "app")
    (folder / "Makefile").write_text(
        "APP = application\nAPP_SRCS = application.c\n"
        "include camera/camera.mk other/other.mk $(RULES_DIR)/pmsis_rules.mk\n"
    )
    camera, other = program("camera"), program("other")
    assert camera.flash_bytes
    assert other.flash_bytes
    assert other.ram_bytes
    (scores,) = camera.run(frame(), on="reference").outputs.values()
    assert len(set(scores[0])) > 2
    shifted = frame().view(np.int8).ravel()[25_001:][: other.inputs[0].size]
    (values,) = other.run(shifted.reshape(other.inputs[0].shape), on="reference").outputs.values()
    vendor = " ".join(["vendor", *(str((int(score) + 128) * 128) for score in scores[0])])
    own = " ".join(["other", *map(str, values[0])])
    assert "\n".join([vendor, own, vendor, own, own, "PASS"]) in make(folder)


STATEFUL = """
#include "model_network.h"
#include "pmsis.h"

static int8_t input[MODEL_INPUT0_BYTES] = {90, -70, 50}, outputs[4][MODEL_OUTPUT0_BYTES];
static struct pi_device cluster;

static void test(void) {
  struct pi_cluster_conf conf;
  pi_cluster_conf_init(&conf);
  pi_open_from_conf(&cluster, &conf);
  int error = !MODEL_HAS_STATE || pi_cluster_open(&cluster) || model_init(&cluster, NULL);
  error = error || model_run(input, outputs[0]) || model_run(input, outputs[1]);
  error = error || model_reset() || model_run(input, outputs[2]);
  model_free();
  error = error || model_init(&cluster, NULL) || model_run(input, outputs[3]);
  for (int i = 1; i < 4; i++) error |= !memcmp(outputs[0], outputs[i], sizeof *outputs) == (i == 1);
  printf(error ? "FAIL\\n" : "PASS\\n");
  pmsis_exit(error);
}

int main(void) { return pmsis_kickoff((void *)test); }
"""


def test_state_lasts_until_a_reset(make, tmp_path):
    net = Net()
    net.lstm(net.input((1, 2, 8)), 12)
    gapforge.compile(module_of(net.build()), prefix="model").write(tmp_path / "model")
    (tmp_path / "stateful.c").write_text(STATEFUL)
    (tmp_path / "Makefile").write_text(
        "APP = stateful\nAPP_SRCS = stateful.c\n"
        "include model/model.mk $(RULES_DIR)/pmsis_rules.mk\n"
    )
    assert "PASS" in make(tmp_path)
