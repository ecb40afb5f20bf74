"""The smallest runtime, on the oldest and the newest clang and libc++ that an NDK may have."""

import shutil
from functools import partial

import pytest
from consumer import KEPT_OBJECTS, Consumer
from driver import PROJECT, run

from bootstrap import cache, conda, pins

pytestmark = pytest.mark.full

BOUNDARY = """
load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "boundary_test",
    size = "small",
    srcs = ["boundary_test.cc", ":model_lib"],
    args = ["model.ptl"],
    copts = ["-std=c++17"],
    data = ["model.ptl"],
    deps = ["@rules_pytorch_mobile//runtime:model"],
)
"""


def toolchain(name):
    """Options for Bazel's own toolchain on that clang. As on Android, libc++ is static."""
    packages = pins.read("compilers")[name]["packages"]
    prefix = cache.install_once(f"{name}-clang", packages, partial(conda.install, packages))
    (clang,) = prefix.glob("bin/clang-[0-9]*")
    # GCC compiled these, and its groups of sections would clash with clang's of the same names.
    archives = [prefix / "lib/libc++.a", prefix / "lib/libc++abi.a"]
    joined = prefix / "lib/libc++_ungrouped.o"
    run("ld", "-r", "--force-group-allocation", "--whole-archive", *archives, "-o", joined)
    return [
        f"--repo_env=CC={clang}",
        "--repo_env=BAZEL_CXXOPTS=-stdlib=libc++:-std=c++17",
        f"--repo_env=BAZEL_LINKLIBS={joined}:-lm:-lpthread",
        "--incompatible_strict_action_env",
        KEPT_OBJECTS,
    ]


@pytest.mark.parametrize("name", ["oldest", "newest"])
def test_a_runtime_runs_and_its_errors_cross_between_two_copies_of_libcxx(
    published, tmp_path, name
):
    options = toolchain(name)
    with Consumer(tmp_path, published.by_archive()) as consumer:
        shutil.copy(PROJECT / "tests/clients/boundary_test.cc", consumer.workspace)
        with (consumer.workspace / "BUILD.bazel").open("a") as build:
            build.write(BOUNDARY)

        consumer.check_model("//:boundary_test", *options)
        assert b"libstdc++" not in consumer.read("libmodel_lib.so")
        assert "pt_clang" not in consumer.fetched()

        # Bazel 9 names PyTorch's folders with -I, and clang then judges its headers as a user's.
        header = "@rules_pytorch_mobile//tests/toolchains/any_clang:jit_header"
        as_a_users = "--per_file_copt=jit_header.cc@--no-system-header-prefix=c10/"
        consumer.build(header, as_a_users, *options)
