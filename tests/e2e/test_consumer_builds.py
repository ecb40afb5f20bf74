"""Whole runtimes, built in a team's repository. Each build proves as much as it can."""

import hashlib
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from consumer import CLANG, KEPT_OBJECTS, Consumer, paths_in
from driver import PROJECT, run
from servers import build_farm

from bootstrap import cache

pytestmark = pytest.mark.full

LIBRARY = ["//:model_lib", "--output_groups=+report,+selection,+symbols"]
# All that an action may read of the host. The last two are for the tracer, which is a program.
HOST_LIBRARIES = [
    *("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1"),
    *("libgcc_s.so.1", "libstdc++.so.6"),
]
LOADER = "/lib64/ld-linux-x86-64.so.2"


def bare_sandbox():
    """Options for a sandbox that has no network, and no file but the inputs and those libraries."""
    listing = run("/sbin/ldconfig", "-p")
    found = [line.split()[-1] for line in listing.splitlines() if "x86-64" in line]
    files = [LOADER, *(file for file in found if Path(file).name in HOST_LIBRARIES)]
    return [
        "--experimental_use_hermetic_linux_sandbox",
        "--nosandbox_default_allow_network",
        "--spawn_strategy=linux-sandbox",
        "--sandbox_add_mount_pair=/proc",  # The loader finds a program's libraries through it.
        *(f"--sandbox_add_mount_pair={os.path.realpath(file)}:{file}" for file in files),
    ]


def remote_cache(nginx):
    return ["--config=remote_cache", f"--remote_cache={nginx.url}/cache"]


def digests(consumer):
    """The sha256 of each output, by its path. Only a local action leaves its arguments behind."""
    root = (consumer.workspace / "bazel-out").resolve()
    return {
        str(file.relative_to(root)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in root.glob("*/bin/**/*")
        if file.is_file() and file.suffix not in (".d", ".params")
    }


@pytest.fixture(scope="module")
def first(published, tmp_path_factory):
    with Consumer(tmp_path_factory.mktemp("first"), published.by_archive() + CLANG) as consumer:
        yield consumer


@dataclass
class Cold:
    actions: int
    outputs: dict[str, str]
    fetched: set[str]


@pytest.fixture(scope="module")
def cold(first, nginx):
    """A build from nothing, which fills the cache."""
    runners = first.build(*LIBRARY, *remote_cache(nginx), *bare_sandbox())
    assert set(runners) == {"linux-sandbox"}
    return Cold(runners["linux-sandbox"], digests(first), first.fetched())


@pytest.fixture(scope="module")
def blobs(first, cold, nginx):
    """The commands and outputs of every kind of action, before a test has added its log."""
    first.build("//:model_trace", "//:converted", *remote_cache(nginx), *bare_sandbox())
    return list(nginx.files.glob("cache/cas/*"))


def test_a_library_downloads_only_what_it_is_made_of(cold):
    sources = "cpuinfo flatbuffers fmt fp16 fxdiv psimd pthreadpool pytorch xnnpack"
    tools = "clang python sysroot_x86_64"

    assert cold.fetched == {f"pt_{name}" for name in f"{sources} {tools}".split()}


def test_no_path_enters_a_command_or_an_output(first, blobs, tmp_path_factory):
    names = {blob.name for blob in blobs}
    for output in ("libmodel_lib.so", "model_lib.html", "model_trace.yaml", "converted.ptl"):
        assert hashlib.sha256(first.read(output)).hexdigest() in names
    assert not list(paths_in(blobs, [tmp_path_factory.getbasetemp(), PROJECT, cache.root()]))


def test_a_model_from_the_release_archive_matches_eager_pytorch(first, blobs, nginx):
    first.check_model(*remote_cache(nginx))
    first.check_app("bazel-bin/converted.ptl")

    assert b"aten::mul.Tensor" in first.read("model_trace.yaml")


def test_another_checkout_and_user_cache_hit_every_action(published, cold, nginx, tmp_path):
    with Consumer(tmp_path, published.by_git()) as second:
        second.use_own_user_cache()

        assert second.build(*LIBRARY, *remote_cache(nginx)) == {"remote cache hit": cold.actions}
        assert digests(second) == cold.outputs
        second.check_model(*remote_cache(nginx))


def test_a_new_repository_of_only_the_documented_files(published, cold, nginx, tmp_path):
    with Consumer(tmp_path, published.by_git()) as consumer:
        consumer.keep_only_the_readme(published.by_git())
        consumer.build("//...", *remote_cache(nginx), command="test")
        consumer.check_app("bazel-bin/model.ptl")


def test_a_cold_build_on_remote_workers_gives_the_same_bytes(published, cold, tmp_path):
    with Consumer(tmp_path, published.by_git()) as third, build_farm(tmp_path) as address:
        options = [f"--remote_executor={address}", "--noremote_local_fallback", "--jobs=4"]
        # One Python process takes every upload.
        options += ["--remote_max_connections=2", "--remote_timeout=600s"]

        assert third.build(*LIBRARY, "--config=remote_cache", *options) == {"remote": cold.actions}
        assert digests(third) == cold.outputs


def test_a_workspace_file_and_the_teams_own_gcc(published, tmp_path):
    with Consumer(tmp_path, published.by_workspace()) as consumer:
        consumer.check_model(KEPT_OBJECTS, "--incompatible_strict_action_env")

        assert "pt_clang" not in consumer.fetched()


@pytest.mark.skipif(
    "PT_BAZEL9_OPTIONS" not in os.environ,
    reason="Bazel 9 needs the module registry: set PT_BAZEL9_OPTIONS, to nothing if it is in reach",
)
def test_bazel_9(published, tmp_path):
    options = shlex.split(os.environ["PT_BAZEL9_OPTIONS"])
    with Consumer(tmp_path, published.by_git(), pin="bazel9", options=options) as consumer:
        consumer.check_model(KEPT_OBJECTS)
        consumer.build("//:model_trace", *LIBRARY, KEPT_OBJECTS)

        assert consumer.run("info", "release").startswith("release 9.")
        assert b"aten::mul.Tensor" in consumer.read("model_trace.yaml")
