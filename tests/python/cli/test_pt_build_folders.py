"""How `pt build` writes into the user's folder."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from ptmobile.builder import folders
from ptmobile.errors import InputError
from ptmobile.package.tree import Link


def contents(folder):
    files = folders.files_in(folder)
    return {path: file.read_bytes() for path, file in files.items() if path != ".pt-build.json"}


def test_a_second_result_replaces_the_first_and_nothing_else(tmp_path):
    folders.write(tmp_path, {"same": b"1", "lib/changed": b"2", "old/deep/gone": b"3"})
    (tmp_path / "lib/mine").write_bytes(b"4")
    os.utime(tmp_path / "same", (1, 1))
    folders.check(tmp_path)
    folders.write(tmp_path, {"same": b"1", "lib/changed": b"5"})

    assert contents(tmp_path) == {"same": b"1", "lib/changed": b"5", "lib/mine": b"4"}
    assert (tmp_path / "same").stat().st_mtime == 1
    assert sorted(x.name for x in tmp_path.iterdir()) == [".pt-build.json", "lib", "same"]


def test_new_content_of_the_same_size_and_date_is_noticed(tmp_path):
    source = tmp_path / "source"
    for content in (b"1", b"1", b"2"):
        source.write_bytes(content)
        os.utime(source, (1, 1))
        folders.write(tmp_path / "out", {"copy": source})
        assert (tmp_path / "out/copy").read_bytes() == content


def test_the_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "mine").write_bytes(b"1")
    with pytest.raises(InputError, match="is not empty"):
        folders.check(tmp_path)
    with pytest.raises(InputError, match="would be overwritten"):
        folders.write(tmp_path, {"other": b"2", "mine": b"2"})
    with pytest.raises(InputError, match="Not a directory"):
        folders.check(tmp_path / "mine")

    assert contents(tmp_path) == {"mine": b"1"}


@pytest.mark.parametrize("record", ['["../outside"]', '["{}/outside"]', '[""]', "{{}}", "["])
def test_a_damaged_record_deletes_nothing(tmp_path, record):
    (tmp_path / "outside").touch()
    folders.write(tmp_path / "out", {"file": b""})
    (tmp_path / "out/.pt-build.json").write_text(record.format(tmp_path))

    with pytest.raises(InputError, match="is damaged"):
        folders.write(tmp_path / "out", {})
    assert (tmp_path / "outside").exists()


def test_a_failure_leaves_what_was_there(tmp_path):
    broken = {"first": b"2", "second": tmp_path / "gone"}
    with pytest.raises(InputError, match="gone"):
        folders.write(tmp_path / "out", broken)
    assert not (tmp_path / "out").exists()

    folders.write(tmp_path / "out", {"first": b"1"})
    with pytest.raises(InputError):
        folders.write(tmp_path / "out", broken)
    assert contents(tmp_path / "out") == {"first": b"1"}


@pytest.mark.parametrize(
    ("owner", "step", "result"), [(shutil, "copyfile", b"old"), (Path, "replace", b"new")]
)
def test_an_interrupt_leaves_the_old_result_or_the_new(tmp_path, monkeypatch, owner, step, result):
    folders.write(tmp_path / "out", dict.fromkeys("abc", b"old"))
    (tmp_path / "source").write_bytes(b"new")
    real = getattr(owner, step)

    def interrupted(*arguments):
        real(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(owner, step, interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        folders.write(tmp_path / "out", dict.fromkeys("abc", tmp_path / "source"))
    signal.signal(signal.SIGINT, before)

    assert contents(tmp_path / "out") == dict.fromkeys("abc", result)


def test_links_are_written_kept_and_removed(tmp_path):
    files = {"Versions/A/Kit": b"code", "Versions/Current": Link("A")}
    for _ in range(2):
        folders.write(tmp_path / "out", files | {"Kit": Link("Versions/Current/Kit")})
        assert (tmp_path / "out/Kit").is_symlink()
        assert (tmp_path / "out/Kit").read_bytes() == b"code"
    folders.write(tmp_path / "out", {"other": b""})
    assert {x.name for x in (tmp_path / "out").iterdir()} == {".pt-build.json", "other"}
