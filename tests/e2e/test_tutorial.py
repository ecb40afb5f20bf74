"""Follows docs/tutorial.md in an empty repository, and finds what docs/architecture.md shows of it.

A block of code is a file's if the sentence before it ends with the file's name. In a `console`
block, the lines after a command are some of those that it prints.
"""

import re
import shlex
import shutil

import pytest
from consumer import KEPT_OBJECTS, Consumer
from driver import PROJECT, call, succeeded

_BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.M | re.S)
_VARYING = re.compile(r"(\d{6,}|\d+\.\ds)")  # a size or a time


def blocks(page):
    """The file's name, the language and the text of each block."""
    return _BLOCK.findall((PROJECT / "docs" / page).read_text())


def resembles(printed, shown):
    """Whether two lines are equal, but for spaces, times, and sizes within a factor of 1.5."""
    got, want = (_VARYING.split(" ".join(line.split())) for line in (printed, shown))
    if len(got) != len(want) or got[::2] != want[::2]:
        return False
    sizes = [(int(x), int(y)) for x, y in zip(got[1::2], want[1::2], strict=True) if y.isdigit()]
    return all(y / 1.5 < x < y * 1.5 for x, y in sizes)


def run_session(consumer, text):
    for entry in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, *shown = entry.splitlines()
        program, *words = shlex.split(command)
        if program == "bazel":
            result = consumer.call(words[0], KEPT_OBJECTS, *words[1:])
        else:
            result = call(program, *words, cwd=consumer.workspace)
        # The disk cache is kept, so an earlier run may have left a test's result in it.
        printed = (succeeded(result).stderr + result.stdout).replace("(cached)", "").splitlines()
        for line in shown:
            assert any(resembles(x, line) for x in printed), "\n".join([command, line, *printed])


@pytest.fixture(scope="module")
def reader(published, tmp_path_factory):
    """A repository in which every step of the tutorial has given what the page shows."""
    with Consumer(tmp_path_factory.mktemp("tutorial"), published.by_git()) as consumer:
        shutil.rmtree(consumer.workspace)
        consumer.workspace.mkdir()
        for name, language, text in blocks("tutorial.md"):
            if language == "console":
                run_session(consumer, text)
            else:
                with (consumer.workspace / name).open("a") as file:
                    file.write(published.located(text))
        yield consumer


def test_each_block_of_the_tutorial_is_a_file_or_a_session():
    assert {(name, language) for name, language, _ in blocks("tutorial.md")} == {
        ("", "console"),
        (".bazelrc", "bazelrc"),
        ("MODULE.bazel", "starlark"),
        ("stripes/BUILD.bazel", "starlark"),
        ("stripes/main.cc", "cpp"),
        ("stripes/model.py", "python"),
    }


@pytest.mark.full
def test_the_trace_makes_the_library_smaller(reader):
    traced, whole = (len(reader.read(f"stripes/lib{x}_lib.so")) for x in ("traced", "model"))

    assert traced < whole


@pytest.mark.full
def test_the_architecture_shows_the_files_of_that_build(reader):
    reader.run("build", KEPT_OBJECTS, "//stripes:traced_lib", "//stripes:traced_ops_sources")
    compared = 0
    for name, language, text in blocks("architecture.md"):
        if language == "console":
            run_session(reader, text)
        elif name:
            root = reader.workspace if name.startswith("bazel-bin/") else PROJECT
            whole = "".join((root / name).read_text().split())
            parts = "".join(text.split()).split("...")
            assert [part for part in parts if part not in whole] == [], name
            compared += 1

    assert compared == (PROJECT / "docs/architecture.md").read_text().count("`:\n")
