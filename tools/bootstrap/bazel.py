"""Installs the pinned Bazel and the modules that it needs, and runs it."""

from __future__ import annotations

import os
import shlex
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from bootstrap import cache, conda, debian, host, pins, truststore
from ptmobile.errors import InputError

# Bazel's own MODULE.bazel names these, and nothing in this project loads a file from them.
_EMPTY_MODULES = ("apple_support", "buildozer", "protobuf", "rules_proto", "zlib")
_TEN_YEARS_IN_SECONDS = 10 * 365 * 24 * 3600


def run(arguments: Sequence[str]) -> NoReturn:
    """Becomes Bazel."""
    binary, *options = command()
    # Bazel knows --version only when it stands alone.
    if list(arguments) == ["--version"]:
        options = []
    if host.other_host():
        # Bazelisk would otherwise take the newest Bazel, and start a workspace's tools/bazel again.
        version = pins.read("conda")["bazel"]["specs"][0].removeprefix("bazel=")
        os.environ.setdefault("USE_BAZEL_VERSION", version)
        os.environ["BAZELISK_SKIP_WRAPPER"] = "1"
    os.execv(binary, [binary, *options, *arguments])


def command() -> list[str]:
    """Bazel and its startup options. Options that follow these take precedence."""
    lines = _bazelrc()

    def fill(folder: Path) -> None:
        (folder / "bazelrc").write_text("".join(f"{line}\n" for line in lines))

    start = [_users_own()] if host.other_host() else plain()
    return [*start, f"--bazelrc={cache.install_once('bazelrc', lines, fill) / 'bazelrc'}"]


def _users_own() -> str:
    """The Bazel of a host that has no pinned one. Bazelisk names it when it starts tools/bazel."""
    found = [os.environ.get("BAZEL_REAL"), shutil.which("bazelisk"), shutil.which("bazel")]
    for path in filter(None, found):
        if Path(path).resolve() != pins.PROJECT / "tools/bazel":
            return path
    fix = "install Bazelisk, as with `brew install bazelisk`, and have it on your PATH"
    raise InputError("bazel", "is not installed, and none is pinned for this machine", fix)


def plain(pin: str = "bazel") -> list[str]:
    """A Bazel of third_party/conda.json, with only the startup options that it needs to run."""
    prefix = _install_bazel(pin)
    store = truststore.install(prefix / "lib/jvm/bin/java")
    return [
        # The package's `bazel` is a shell wrapper that splits its arguments at spaces.
        str(prefix / "bin/bazel-real"),
        f"--install_base={_install_base(prefix)}",
        f"--server_javabase={prefix / 'lib/jvm'}",
        *([f"--host_jvm_args=-Djavax.net.ssl.trustStore={store}"] if store else []),
    ]


def registry_stand_in() -> list[str]:
    """The options with which Bazel 7 needs no module registry."""
    modules = _install_modules()
    return [
        *(f"--override_module={name}={path}" for name, path in modules.items()),
        # Under --noenable_bzlmod, Bazel itself would download this one.
        f"--override_repository=rules_python={modules['rules_python']}",
    ]


def _install_base(prefix: Path) -> Path:
    """Bazel's helpers as the package unpacks them: only these copies find their libraries."""
    return next((prefix / "share/bazel/install").glob("*/A-server.jar")).parent


def _install_bazel(pin: str) -> Path:
    packages = pins.read("conda")[pin]["packages"]

    def fill(prefix: Path) -> None:
        conda.install(packages, prefix)
        # Bazel takes a file of its own that is not dated far ahead for a corrupt one.
        future = time.time() + _TEN_YEARS_IN_SECONDS
        for file in _install_base(prefix).rglob("*"):
            os.utime(file, (future, future))

    return cache.install_once(pin, packages, fill)


def _install_modules() -> dict[str, Path]:
    modules = pins.read("debian")["modules"]

    def fill(folder: Path) -> None:
        for name, pin in modules.items():
            debian.install(pin, folder / name)
        for name in _EMPTY_MODULES:
            (folder / name).mkdir()
            (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
            (folder / name / "BUILD.bazel").touch()

    folder = cache.install_once("modules", [modules, _EMPTY_MODULES], fill)
    return {name: folder / name for name in [*modules, *_EMPTY_MODULES]}


def _bazelrc() -> list[str]:
    root = cache.root()
    startup = [f"--output_user_root={root / 'output'}"]
    # As `common` options, these give way to the `build` options of any other bazelrc.
    common = [
        f"--disk_cache={root / 'disk'}",
        f"--repository_cache={root / 'repository'}",
        "--lockfile_mode=off",
        f"--repo_env={conda.SETTING}={conda.channel()}",
        *([] if host.other_host() else registry_stand_in()),
    ]
    return [
        *(f"startup {shlex.quote(option)}" for option in startup),
        *(f"common {shlex.quote(option)}" for option in common),
    ]
