"""Runs an executable on GVSoC, the vendor's simulator, as the GAP SDK's set-up leaves it."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..chip import GAP8
from ..errors import GapforgeError
from .elf import Executable

_BOARD = "gapuino_v3"
_OPTIONS = (
    "**/soc/l2/stim_file=l2.bin",
    f"**/soc/fc/boot_addr={GAP8.l2_base:#x}",
    "runner/boot/mode=jtag",
    "gvsoc/events/gen_gtkw=false",
)


def run_on_gvsoc(executable: Executable, timeout: float) -> str:
    """What the program prints. GVSoC hangs on a wild access, so it needs a timeout in seconds."""
    sdk = Path(os.environ.get("GAP_SDK_HOME", ""))
    configuration = sdk.absolute() / "configs" / f"{_BOARD}.sh"
    if not sdk.name or not configuration.is_file():
        raise GapforgeError("GVSoC needs GAP_SDK_HOME to name a GAP SDK in which it is built")
    with TemporaryDirectory() as folder:
        Path(folder, "model.elf").write_bytes(executable.file)
        Path(folder, "l2.bin").write_bytes(executable.image(GAP8.l2_base))
        command = [
            *("bash", "-c", 'source "$0" >&2; exec "$@"', configuration),
            *(sys.executable, sdk.absolute() / "utils" / "gapy" / "gapy"),
            *(f"--target={_BOARD}", "--platform=gvsoc", f"--work-dir={folder}"),
            *(f"--config-opt={option}" for option in _OPTIONS),
            *("run", "--exec-prepare", "--exec", f"--binary={folder}/model.elf"),
        ]
        with subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                printed, _ = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                raise GapforgeError(f"GVSoC did not finish in {timeout:.0f} s") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        last_lines = "\n".join(printed.splitlines()[-5:])
        raise GapforgeError(f"GVSoC failed with status {process.returncode}:\n{last_lines}")
    return printed
