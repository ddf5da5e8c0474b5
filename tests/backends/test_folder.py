import errno
import signal
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

from gapforge import GapforgeError
from gapforge.backends.folder import write_folder

OLD = {"a.c": b"a", "same.h": b"same", "flash.bin": b"weights", "sub/main.c": b"main"}
NEW = {"a.c": b"A", "same.h": b"same", "b.c": b"b", "other/main.c": b"main"}


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_only_its_own_files_change(tmp_path):
    write_folder(tmp_path, OLD)
    (tmp_path / "notes.c").write_bytes(b"mine")
    (tmp_path / "sub/main.c").write_bytes(b"edited")
    same = (tmp_path / "same.h").stat()
    write_folder(tmp_path, NEW)
    found = contents(tmp_path)
    assert found.pop("gapforge.sha256").count(b"\n") == len(NEW)
    assert found == {**NEW, "notes.c": b"mine", "sub/main.c": b"edited", "sub": 0, "other": 0}
    assert (tmp_path / "same.h").stat().st_ino == same.st_ino


def test_a_file_of_the_user_is_never_replaced(tmp_path):
    write_folder(tmp_path, OLD)
    (tmp_path / "b.c").write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(GapforgeError, match=r"b\.c is in the way"):
        write_folder(tmp_path, NEW)
    assert contents(tmp_path) == before


def test_the_manifest_reaches_nothing_outside(tmp_path):
    (tmp_path / "out").mkdir()
    (outside := tmp_path / "x").write_bytes(b"x")
    lines = (f"{sha256(b'x').hexdigest()}  {name}\n" for name in ("../x", outside, "\0"))
    (tmp_path / "out/gapforge.sha256").write_text("".join(lines))
    write_folder(tmp_path / "out", NEW)
    assert outside.exists()


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def interruptible():
    """A job in the background starts with Ctrl-C ignored."""
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, old)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("has_earlier", [False, True])
@pytest.mark.parametrize("fault", [full_disk, lambda: signal.raise_signal(signal.SIGINT)])
def test_a_fault_at_any_step_leaves_the_folder_as_it_was(fault, has_earlier, tmp_path, monkeypatch):
    folder = tmp_path / "deep/out"
    if has_earlier:
        write_folder(folder, OLD)
    before = contents(tmp_path)

    def faulty(method, steps, at):
        def call(*args):
            if next(steps) == at:
                fault()
            return method(*args)

        return call

    for at in count():
        with monkeypatch.context() as patch:
            steps = count()
            for name in "write_bytes", "replace":
                patch.setattr(Path, name, faulty(getattr(Path, name), steps, at))
            try:
                write_folder(folder, NEW)
                break
            except (OSError, KeyboardInterrupt):
                assert contents(tmp_path) == before
    assert at >= 2 * len(NEW)
    assert NEW.items() <= contents(folder).items()
