"""Builds the stand-alone program with the clang and lld that the `ziglang` package ships."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import GapforgeError

_FLAGS = (
    *("-target", "riscv32-freestanding", "-mcpu=generic_rv32+m"),
    *("-O2", "-g0", "-nostdlib", "-ffreestanding", "-fomit-frame-pointer", "-fno-sanitize=all"),
    *("-Wall", "-Werror", "-DGF_STANDALONE", "-Wl,-T,runtime/standalone.ld"),
)


def link(files: Mapping[str, bytes]) -> bytes:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, data in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(data)
        sources = [file for file in files if file.endswith("_network.c")]
        # A cache of its own needs no home folder, and doesn't grow with every model.
        caches = dict.fromkeys(
            ("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "cache")
        )
        command = sys.executable, "-m", "ziglang", "cc", *_FLAGS, *sources, "-o", "model.elf"
        done = subprocess.run(
            command, cwd=folder, env=os.environ | caches, capture_output=True, text=True
        )
        if done.returncode:
            raise GapforgeError(f"the C compiler failed:\n{done.stderr.strip()[:2000]}")
        return (folder / "model.elf").read_bytes()
