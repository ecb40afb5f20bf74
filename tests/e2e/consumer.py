"""Checks tests/consumer out away from this project, and runs a plain Bazel in it."""

import hashlib
import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from driver import PROJECT, call, commit_copy, run, succeeded

from bootstrap import bazel, cache

TEMPLATE = PROJECT / "tests/consumer"
CLANG = 'register_toolchains("@rules_pytorch_mobile//toolchains:host_clang")\n'
# For builds that need not be cold: a second run of their tests then takes little time.
KEPT_OBJECTS = f"--disk_cache={cache.root() / 'disk'}"

_MODULE_LINES = re.compile(r'bazel_dep\(name = "rules_pytorch_mobile".*', re.DOTALL)
_WORKSPACE_LINES = re.compile(r"local_repository\(.*", re.DOTALL)


def documented(page, text):
    """The one block of code on a page that has this text."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (PROJECT / page).read_text(), re.M | re.S)
    (block,) = [block for block in blocks if text in block]
    return block


@dataclass(frozen=True)
class Published:
    """This project in a git repository, and its release archive."""

    repository: Path
    archive: Path
    instructions: str  # what tools/release printed

    @classmethod
    def into(cls, folder):
        repository = commit_copy(folder / "repository")
        instructions = run(repository / "tools/release", "--out", folder)
        return cls(repository, next(folder.glob("*.tar.gz")), instructions)

    def located(self, lines):
        """Lines from the docs, with this repository's address and commit filled in."""
        commit = run("git", "rev-parse", "HEAD", cwd=self.repository).strip()
        return lines.replace("COMMIT", commit).replace('"URL"', f'"{self.repository.as_uri()}"')

    def by_git(self):
        """The README's lines for MODULE.bazel."""
        return self.located(documented("README.md", "git_override"))

    def by_archive(self):
        """The lines that tools/release prints for MODULE.bazel."""
        return _MODULE_LINES.search(self.instructions)[0]

    def by_workspace(self):
        """The documented lines for WORKSPACE."""
        sha256 = hashlib.sha256(self.archive.read_bytes()).hexdigest()
        lines = documented("docs/depending.md", "pt_repositories()")
        return lines.replace("SHA256", sha256).replace('"URL"', f'"{self.archive.as_uri()}"')


def _offline(folder):
    """Options that stand in for the module registry, and refuse Bazel's own downloads."""
    rules = folder / "downloader.cfg"
    rules.write_text("block bazel.build\nblock github.com\n")
    return [*bazel.registry_stand_in(), f"--experimental_downloader_config={rules}"]


class Consumer:
    """A checkout in `folder`, with a Bazel server and an output base that end with the block."""

    def __init__(self, folder, dependency, *, pin="bazel", options=None):
        """`dependency` is the lines that declare this project, for MODULE.bazel or WORKSPACE."""
        self.folder, self.workspace, self.output = folder, folder / "team", folder / "output"
        shutil.copytree(TEMPLATE, self.workspace, ignore=shutil.ignore_patterns("bazel-*"))
        (self.workspace / ".bazelrc").write_text(documented("README.md", "build:remote_cache"))
        options = [
            *(_offline(folder) if options is None else options),
            "--noshow_progress",
            f"--repository_cache={cache.root() / 'repository'}",
        ]
        if "bazel_dep" in dependency:
            self._declare("MODULE.bazel", _MODULE_LINES, dependency, unused="WORKSPACE")
        else:
            self._declare("WORKSPACE", _WORKSPACE_LINES, dependency, unused="MODULE.bazel")
            options.append("--noenable_bzlmod")
        machine = folder / "machine.bazelrc"
        machine.write_text("".join(f"common {shlex.quote(option)}\n" for option in options))
        self.command = [*bazel.plain(pin), f"--bazelrc={machine}"]
        self.settings = {}

    def _declare(self, name, lines, dependency, unused):
        file = self.workspace / name
        file.write_text(lines.sub(lambda _: dependency, file.read_text()))
        (self.workspace / unused).unlink()

    def keep_only_the_readme(self, dependency):
        """Makes it a new repository: a .pt2, and the files that the README and model.md show."""
        for folder in ("own", "toolchains"):
            shutil.rmtree(self.workspace / folder)
        for model in ("model.pt", "model.ptl"):
            (self.workspace / model).unlink()
        files = {
            "BUILD.bazel": documented("README.md", "pt_selective_library("),
            "MODULE.bazel": dependency,
            "app.cc": documented("docs/model.md", "int main("),
        }
        for name, text in files.items():
            (self.workspace / name).write_text(text)
        (self.workspace / "WORKSPACE.bzlmod").unlink()
        run("sh", "-c", documented("README.md", "WORKSPACE.bzlmod"), cwd=self.workspace)

    def use_own_user_cache(self):
        """Goes through tools/bazel, which then installs and downloads everything anew."""
        self.command = [PROJECT / "tools/bazel"]
        self.settings = {"PT_MOBILE_CACHE": str(self.folder / "user_cache")}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.call("clean", "--expunge")
        shutil.rmtree(self.folder / "user_cache", ignore_errors=True)

    def call(self, *arguments):
        startup = ["--nohome_rc", "--nosystem_rc", f"--output_base={self.output}"]
        startup += [f"--output_user_root={self.folder / 'user'}", "--max_idle_secs=3600"]
        return call(*self.command, *startup, *arguments, cwd=self.workspace, settings=self.settings)

    def run(self, *arguments):
        """Runs a command that must succeed, and gives its standard output."""
        return succeeded(self.call(*arguments)).stdout

    def build(self, *arguments, command="build"):
        """Builds, and counts the actions by what ran them, such as "remote cache hit"."""
        report = self.folder / "events.json"
        events = [f"--build_event_json_file={report}", "--nobuild_event_json_file_path_conversion"]
        self.run(command, "--keep_going", *events, *arguments)
        (metrics,) = [
            event["buildMetrics"]
            for event in map(json.loads, report.read_text().splitlines())
            if "buildMetrics" in event
        ]
        counts = {x["name"]: x.get("count", 0) for x in metrics["actionSummary"]["runnerCount"]}
        return {name: count for name, count in counts.items() if name not in ("total", "internal")}

    def read(self, output):
        return (self.workspace / "bazel-bin" / output).read_bytes()

    def fetched(self):
        """The names of this project's repositories that Bazel has downloaded."""
        folders = [x.name for x in (self.output / "external").iterdir() if x.is_dir()]
        names = {name for folder in folders for name in re.findall(r"pt_\w+$", folder)}
        # These download nothing: two look for SDKs, and one is a table of labels.
        return names - {"pt_android_ndk", "pt_apple_sdks", "pt_requirements"}

    def check_model(self, *options):
        """Runs the model in its test and in the app, against eager PyTorch's output."""
        tests = ["//:model_test", "//:size_test", "--test_output=errors"]
        self.build("//:app", *tests, *options, command="test")
        self.check_app("model.ptl")

    def check_app(self, model):
        x, y = (np.load(self.workspace / name) for name in ("x.npy", "y.npy"))
        printed = run(self.workspace / "bazel-bin/app", model, *x, cwd=self.workspace)
        np.testing.assert_allclose(np.array(printed.split(), dtype=float), y, rtol=1e-4)


def paths_in(files, folders):
    """Each file that names one of these folders, with the text around the name."""
    names = [bytes(folder) for folder in folders]
    for file in files:
        content = file.read_bytes()
        for position in (content.find(name) for name in names if name in content):
            yield file.name, content[max(position - 40, 0) : position + 160]
