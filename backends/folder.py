"""Writes an output folder: all of its files or none, and never over a file of the user's."""

import signal
import threading
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import GapforgeError

_MANIFEST = "gapforge.sha256"
"""Says which files are gapforge's, in the format of `sha256sum`."""


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """The files of an earlier compile go, unless one that isn't replaced has been edited."""
    digests = {name: sha256(data).hexdigest() for name, data in sorted(files.items())}
    manifest = "".join(f"{digest}  {name}\n" for name, digest in digests.items())
    earlier = _read_manifest(folder)
    # A file that is right already keeps its date, so `make` doesn't rebuild it.
    changed = {name: files[name] for name in digests if _digest(folder / name) != digests[name]}
    for name in changed:
        if (folder / name).is_dir() or (lexists(folder / name) and name not in earlier):
            raise GapforgeError(
                f"{folder / name} is in the way, and gapforge didn't write it; "
                "move it, or choose another folder"
            )
    stale = [n for n, digest in earlier.items() if n not in files and _digest(folder / n) == digest]
    _swap(folder, {**changed, _MANIFEST: manifest.encode()}, stale)


def _digest(path: Path) -> str | None:
    return sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _read_manifest(folder: Path) -> dict[str, str]:
    """Only what lies within the folder counts."""
    if not (folder / _MANIFEST).is_file():
        return {}
    lines = (folder / _MANIFEST).read_text("ascii", "replace").splitlines()
    return {
        name: digest
        for digest, _, name in (line.partition("  ") for line in lines)
        if name.isprintable() and (folder / name).resolve().is_relative_to(folder.resolve())
    }


def _swap(folder: Path, files: Mapping[str, bytes], stale: list[str]) -> None:
    with _held_signals() as signals, ExitStack() as undo:
        parents = {parent for name in files for parent in (folder / name).parents}
        for parent in sorted(parents, key=lambda path: len(path.parts)):
            if not parent.is_dir():
                parent.mkdir()
                undo.callback(parent.rmdir)
        # Within the folder, so that a rename crosses no file system.
        stage = TemporaryDirectory(prefix=".gapforge-", dir=folder)
        undo.callback(stage.cleanup)
        for index, data in enumerate(files.values()):
            Path(stage.name, f"new{index}").write_bytes(data)
        for index, name in enumerate((*files, *stale)):
            new, old = (Path(stage.name, f"{age}{index}") for age in ("new", "old"))
            if lexists(path := folder / name):
                path.replace(old)
                undo.callback(old.replace, path)
            if name in files:
                new.replace(path)
                undo.callback(path.unlink)
        if signals:
            raise GapforgeError("the compile was interrupted")
        undo.pop_all()
        with suppress(OSError):
            stage.cleanup()


@contextmanager
def _held_signals() -> Generator[list[int], None, None]:
    """Collects the signals that would end the process, and delivers them afterwards."""
    held: list[int] = []
    try:
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in signal.Signals:
                    if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and (
                        signal.getsignal(number) not in (None, signal.SIG_IGN)
                    ):
                        old = signal.signal(number, lambda number, _: held.append(number))
                        handlers.callback(signal.signal, number, old)
            yield held
    finally:
        for number in held:
            signal.raise_signal(number)
