"""A team's repository and its remote cache, on targets that compile nothing of PyTorch."""

import json
import re
import shutil

import pytest
from consumer import Consumer, paths_in
from driver import PROJECT, run

from bootstrap import cache

SELECTION = ["//:model_ops", "--output_groups=selection"]


def cached(nginx):
    return [*SELECTION, "--config=remote_cache", f"--remote_cache={nginx.url}/cache"]


@pytest.fixture(scope="module")
def first(published, tmp_path_factory):
    """It depends on the release archive, and keeps its own toolchains."""
    with Consumer(tmp_path_factory.mktemp("first"), published.by_archive()) as consumer:
        yield consumer


@pytest.fixture(scope="module")
def own_programs(first, nginx):
    """What the team's own programs print, and what was fetched by then, with empty mirrors."""
    options = [
        f"--repo_env={x}={nginx.url}/mirror" for x in ("PT_CONDA_CHANNEL", "PT_DEBIAN_MIRROR")
    ]
    options += ["--repository_cache=", "--repo_env=CC=gcc"]
    assert "//:model_lib" in first.run("query", "//...", *options).split()
    printed = {x: first.run("run", f"//own:{x}", *options) for x in ("compiler", "interpreter")}
    return printed, first.fetched()


@pytest.fixture(scope="module")
def filled(first, own_programs, nginx):
    """The number of actions that filled the cache, and their result."""
    runners = first.build(*cached(nginx))
    assert "remote cache hit" not in runners
    return sum(runners.values()), first.read("model_ops.yaml")


def test_a_team_keeps_its_own_toolchains(own_programs):
    printed, _ = own_programs

    assert run("gcc", "-dumpfullversion").strip() in printed["compiler"]
    assert printed["interpreter"] == "the team's own\n"


def test_nothing_downloads_until_a_target_needs_it(own_programs, nginx):
    _, fetched = own_programs

    assert fetched == set()
    assert "/mirror" not in nginx.requests()


# The rules that tests/consumer does not use, PyTorch's headers, and a host that we refuse.
MORE = """
load("@rules_pytorch_mobile//rules:defs.bzl", "pt_android_archive", "pt_java_library")
load("@rules_pytorch_mobile//rules:defs.bzl", "pt_apple_framework")

pt_android_archive("archive", "//:model_ops")
pt_apple_framework("Models", "//:model_ops")
pt_java_library(name = "java", registry = "//:model_ops", target_compatible_with = None)
filegroup(name = "headers", srcs = ["@rules_pytorch_mobile//runtime:headers"])
platform(name = "mac", constraint_values = ["@platforms//cpu:x86_64", "@platforms//os:macos"])
"""


def test_a_host_that_we_do_not_support_skips_every_target(first, own_programs):
    (first.workspace / "more").mkdir()
    (first.workspace / "more/BUILD.bazel").write_text(MORE)
    mac = ["build", "--nobuild", "--host_platform=//more:mac"]
    # The team's own program would need a Mac's compiler.
    targets = ["--", "//:all", "//more:all", "-//:app"]
    fetched = first.fetched()

    first.run(*mac, *targets)
    assert first.fetched() == fetched
    assert ":a_supported_machine_to_build_on" in first.call(*mac, "//:model_lib").stderr
    # A remote worker is such a machine.
    worker = "--extra_execution_platforms=@bazel_tools//tools:host_platform"
    first.run(*mac, worker, "//:model_ops")


def test_every_public_rule_asks_for_a_supported_host():
    values = re.findall(r"^pt_\w+ = (\w+)", (PROJECT / "rules/defs.bzl").read_text(), re.M)

    assert set(values) == {"on_supported_hosts"}


def test_a_registry_downloads_only_python(first, filled):
    assert b"aten::mul.Tensor" in filled[1]
    assert first.fetched() == {"pt_python"}


def test_no_path_enters_the_cache(filled, nginx, tmp_path_factory):
    """The cache holds each action's command and environment, as well as its outputs."""
    blobs = list((nginx.files / "cache/cas").iterdir())

    assert any(b"PYTHONHASHSEED" in blob.read_bytes() for blob in blobs)
    assert not list(paths_in(blobs, [tmp_path_factory.getbasetemp(), cache.root()]))


# The README's own targets convert a .pt2, which would download the torch package.
NAMED = """
load("@rules_pytorch_mobile//rules:defs.bzl", "pt_op_registry")

pt_op_registry(name = "ops", ops = ["aten::mul.Tensor"])
"""


def test_a_checkout_that_depends_by_git_hits_every_action(published, filled, nginx, tmp_path):
    with Consumer(tmp_path, published.by_git()) as second:
        assert second.build(*cached(nginx)) == {"remote cache hit": filled[0]}
        assert second.read("model_ops.yaml") == filled[1]

        # With only the documented files, Bazel still asks github.com for nothing.
        second.keep_only_the_readme(published.by_git())
        assert "//:model_lib" in second.run("query", "//...").split()
        (second.workspace / "named").mkdir()
        (second.workspace / "named/BUILD.bazel").write_text(NAMED)
        second.build("//named:ops")
        assert b"aten::mul.Tensor" in second.read("named/ops.yaml")


def test_a_host_without_apt_tries_debians_archive_before_the_snapshot(
    published, first, filled, nginx, tmp_path
):
    rules = shutil.copytree(published.repository, tmp_path / "rules", symlinks=True)
    table = json.loads((rules / "third_party/debian.json").read_text())
    table |= {name: f"{nginx.url}/{name}" for name in ("archive", "snapshot")}
    (rules / "third_party/debian.json").write_text(json.dumps(table))
    options = [f"--override_module=rules_pytorch_mobile={rules}", "--repository_cache="]
    options += [f"--repo_env=PATH={tmp_path}", "--repo_env=PT_DEBIAN_MIRROR="]
    result = first.call("query", *options, "@@rules_pytorch_mobile~~pt~pt_fxdiv//:all")

    assert "Fix: pass --repo_env=PT_DEBIAN_MIRROR=URL" in result.stderr
    assert re.findall(r"GET /(\w+)/pool/", nginx.requests())[:2] == ["archive", "snapshot"]


def test_the_build_succeeds_with_the_cache_down(first, filled, nginx):
    first.run("clean")
    with nginx.down():
        assert "remote cache hit" not in first.build(*cached(nginx))
    assert first.read("model_ops.yaml") == filled[1]


@pytest.mark.parametrize("evicted", ["one output", "every output", "every result"])
def test_the_build_succeeds_after_an_eviction(first, filled, nginx, evicted):
    first.run("clean")
    if evicted == "one output":
        (blob,) = [x for x in nginx.files.glob("cache/cas/*") if x.read_bytes() == filled[1]]
        blob.unlink()
    else:
        shutil.rmtree(nginx.files / "cache" / ("cas" if evicted == "every output" else "ac"))
    hits = first.build(*cached(nginx)).get("remote cache hit", 0)

    assert hits < filled[0]
    assert first.read("model_ops.yaml") == filled[1]


@pytest.mark.full
def test_a_workspace_file_downloads_nothing_of_pytorch_to_load(published, tmp_path):
    with Consumer(tmp_path, published.by_workspace()) as consumer:
        assert "//:model_lib" in consumer.run("query", "//...").split()
        consumer.run("build", "--nobuild", "//own:compiler")
        assert consumer.fetched() == set()
