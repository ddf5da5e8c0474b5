"""Runs an executable on GVSoC, the vendor's simulator, as the GAP SDK's set-up leaves it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..chip import GAP8
from ..errors import GapforgeError
from .elf import Executable

_BOARD = "gapuino_v3"


def run_on_gvsoc(executable: Executable, timeout: float) -> str:
    """What the program prints. GVSoC hangs on a wild access, so it needs a timeout in seconds."""
    sdk = Path(os.environ.get("GAP_SDK_HOME", "")).absolute()
    script = sdk / "configs" / f"{_BOARD}.sh"
    if not os.environ.get("GAP_SDK_HOME") or not script.is_file():
        raise GapforgeError("GVSoC needs GAP_SDK_HOME to name a GAP SDK in which it is built")

    with TemporaryDirectory() as folder:

        def in_sdk(*command: str | Path) -> str:
            try:
                done = subprocess.run(
                    [
                        "bash",
                        "-c",
                        'command=("$@"); set --; source "$0"; exec "${command[@]}"',
                        script,
                        *command,
                    ],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=timeout,
                )
            except subprocess.TimeoutExpired:
                raise GapforgeError(f"GVSoC did not finish in {timeout:.0f} s") from None
            if done.returncode:
                last_lines = "\n".join(done.stdout.splitlines()[-5:])
                raise GapforgeError(f"GVSoC failed with status {done.returncode}:\n{last_lines}")
            return done.stdout

        Path(folder, "model.elf").write_bytes(executable.file)
        Path(folder, "l2.bin").write_bytes(executable.image(GAP8.l2_base))
        Path(folder, "flash.bin").write_bytes(executable.flash)
        in_sdk(
            *(sys.executable, sdk / "utils" / "gapy" / "gapy"),
            *(f"--target={_BOARD}", "--platform=gvsoc", f"--work-dir={folder}"),
            "--config-opt=runner/boot/mode=jtag",
            *("run", "--image", "--exec-prepare", "--binary=model.elf"),
        )
        _load_directly(Path(folder, "gvsoc_config.json"))
        return in_sdk("gvsoc_launcher", "--config=gvsoc_config.json")


def _load_directly(path: Path) -> None:
    """Has the chip start with l2.bin and flash.bin in place, and without a boot from flash."""
    configuration = json.loads(path.read_text("utf-8"))
    board = configuration["target"]["system_tree"]["board"]
    soc, board["flash"]["content"]["image"] = board["chip"]["soc"], "flash.bin"
    soc["l2"]["stim_file"], soc["fc"]["boot_addr"] = "l2.bin", hex(GAP8.l2_base)
    path.write_text(json.dumps(configuration), "utf-8")
