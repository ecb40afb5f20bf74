"""Writes a set of files into a folder: all of them or none, and only those that differ."""

from __future__ import annotations

import contextlib
import filecmp
import json
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from ptmobile.errors import InputError
from ptmobile.package.tree import Link

# For each path in a folder: the file to copy there, the content, or a symbolic link.
Content = Path | bytes | Link
Files = dict[str, Content]

_RECORD = ".pt-build.json"
_DRAFT = ".pt-build.draft"
_ANOTHER = "name a new or an empty folder"


def files_in(folder: Path) -> Files:
    """Leaves out what Python has compiled there."""
    files = (x for x in sorted(folder.rglob("*")) if x.is_file())
    return {
        str(p): folder / p for x in files if "__pycache__" not in (p := x.relative_to(folder)).parts
    }


def check(folder: Path, *, replace: bool = True) -> None:
    """Refuses a folder that holds something, unless that is an earlier result to replace."""
    with _reported(folder):
        names = {x.name for x in folder.iterdir()} - {_DRAFT} if folder.exists() else set()
        if names and not (replace and _RECORD in names):
            cause = "is not empty" + (", and `pt build` did not write it" if replace else "")
            raise InputError(str(folder), cause, _ANOTHER)


def write(folder: Path, files: Files, *, record: bool = True) -> None:
    """Deletes what the last call recorded and `files` lacks, and leaves any other file alone.

    An unchanged file keeps its date, so that the user's own build has nothing to do.
    """
    with _reported(folder):
        earlier = _recorded(folder)
        changed = {path: x for path, x in files.items() if not _holds(folder / path, x)}
        for path in changed:
            if path not in earlier and (folder / path).exists():
                cause = "would be overwritten, and `pt build` did not write it"
                raise InputError(str(folder / path), cause, "move it away")
        with _draft(folder) as draft:
            for number, content in enumerate(changed.values()):
                _write(draft / str(number), content)
            with _uninterrupted():
                if record:  # First, so that a later run can clear up after a crash.
                    _record(folder, {*earlier, *files})
                for path in earlier - files.keys():
                    _remove(folder, Path(path))
                for number, path in enumerate(changed):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (draft / str(number)).replace(folder / path)
                if record:
                    _record(folder, set(files))


def same(one: Content, other: Content) -> bool:
    if isinstance(one, Path):
        return _holds(one, other)
    return _holds(other, one) if isinstance(other, Path) else one == other


def _holds(file: Path, content: Content) -> bool:
    if isinstance(content, Link):
        return file.is_symlink() and str(file.readlink()) == content.target
    if not file.is_file():
        return False
    if isinstance(content, bytes):
        return file.read_bytes() == content
    filecmp.clear_cache()
    return filecmp.cmp(file, content, shallow=False)


def _write(file: Path, content: Content) -> None:
    if isinstance(content, bytes):
        file.write_bytes(content)
        return
    if isinstance(content, Link):
        file.symlink_to(content.target)
        return
    shutil.copyfile(content, file)
    with file.open("rb") as stream:
        if stream.read(2) == b"#!":
            mode = file.stat().st_mode
            file.chmod(mode | (mode & 0o444) >> 2)


def _recorded(folder: Path) -> set[str]:
    if not (folder / _RECORD).exists():
        return set()
    with contextlib.suppress(ValueError):
        paths = json.loads((folder / _RECORD).read_bytes())
        if isinstance(paths, list) and all(map(is_inside, paths)):
            return set(paths)
    raise InputError(str(folder / _RECORD), "is damaged", f"delete {folder}")


def is_inside(path: object) -> bool:
    """Whether it is the text of a path that stays below the folder that it is relative to."""
    return isinstance(path, str) and "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def _record(folder: Path, paths: set[str]) -> None:
    draft = folder / _DRAFT / _RECORD
    draft.write_text(json.dumps(sorted(paths), indent=1) + "\n")
    draft.replace(folder / _RECORD)


def _remove(folder: Path, path: Path) -> None:
    (folder / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()


@contextlib.contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    """It is inside the folder, which may be a mount point, or all that the user can write to."""
    draft, is_new = folder / _DRAFT, not folder.exists()
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        if error.filename and not Path(error.filename).is_relative_to(folder):
            cause += f": {error.filename}"
        fix = "use a folder that you can write to, on a disk with room"
        raise InputError(str(folder), cause, fix) from None
