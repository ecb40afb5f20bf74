"""tools/release, and the lines that the README has a consumer copy."""

import re
import tarfile

import pytest
from consumer import TEMPLATE, documented
from driver import PROJECT, call, run


@pytest.fixture
def clone(published, tmp_path):
    run("git", "clone", published.repository, tmp_path / "clone")
    return tmp_path / "clone"


def test_another_clone_gives_the_same_archive(published, clone):
    run("git", "config", "tar.umask", "077", cwd=clone)
    run("git", "config", "core.autocrlf", "true", cwd=clone)
    (clone / "notes.txt").touch()
    run(clone / "tools/release")

    assert (clone / "dist" / published.archive.name).read_bytes() == published.archive.read_bytes()


def test_the_archive_holds_the_commit_under_the_version_of_the_module(published):
    version = re.search(r'version = "(.*?)"', (PROJECT / "MODULE.bazel").read_text())[1]
    with tarfile.open(published.archive) as archive:
        names = {member.name for member in archive if not member.isdir()}
    files = run("git", "ls-files", cwd=published.repository).splitlines()

    assert names == {f"rules_pytorch_mobile-{version}/{file}" for file in files}


def test_a_change_that_is_not_committed_is_refused(clone):
    (clone / "README.md").write_text("new")
    result = call(clone / "tools/release")

    assert result.returncode != 0
    assert result.stderr.startswith("error: README.md: has changes that are not committed")
    assert not (clone / "dist").exists()


def test_a_folder_that_is_no_clone_is_refused(clone):
    (clone / ".git").rename(clone.parent / ".git")
    result = call(clone / "tools/release")

    assert result.returncode != 0
    assert "Fix: install git, and run tools/release in a clone" in result.stderr


def test_the_consumer_has_only_the_lines_of_the_readme():
    lines = documented("README.md", "git_override").splitlines()
    module = re.sub(
        r"local_path_override\(.*?\)", "", (TEMPLATE / "MODULE.bazel").read_text(), flags=re.S
    )

    assert len(lines) <= 10
    assert [line for line in module.splitlines() if "rules_pytorch_mobile" in line] == [
        line for line in lines if "git_override" not in line
    ]


def test_the_documented_program_is_the_consumers():
    assert documented("docs/model.md", "int main(") == (TEMPLATE / "app.cc").read_text()


def test_the_readme_has_each_option_of_the_bazelrc_fragment():
    fragment = (PROJECT / "rules/configs.bazelrc").read_text()
    options = [line for line in fragment.splitlines() if line and not line.startswith("#")]

    assert documented("README.md", "build:remote_cache").splitlines() == options
    assert (TEMPLATE / ".bazelrc").read_text() == fragment


def test_workspace_declares_the_repositories_of_the_example_as_the_module_does():
    module, workspace = ((PROJECT / name).read_text() for name in ("MODULE.bazel", "WORKSPACE"))
    calls = re.compile(r'^\w+\(\n +name = "pt_app_.*?^\)', re.M | re.S)
    declared = calls.findall(module.replace("    dev_dependency = True,\n", ""))

    assert declared
    assert calls.findall(workspace) == declared
