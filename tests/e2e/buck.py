"""Evaluates a BUCK file with starlark-go, and runs its genrules as the Buck2 prelude describes.

This is not Buck. What it knows of the two rules is from the prelude at commit b662bc5f:
genrule.bzl, cxx/cxx.bzl, and their declarations in decls/ and rules_impl.bzl.
"""

import json
import os
import re

import starlark_go
from driver import PROJECT, call

_COMMON = {"name", "labels", "visibility", "compatible_with", "target_compatible_with"}
_ATTRIBUTES = {
    "genrule": _COMMON | {"cacheable", "cmd", "env", "out", "outs", "srcs"},
    "prebuilt_cxx_library": _COMMON | {"header_dirs", "preferred_linkage", "shared_lib", "soname"},
    "cxx_binary": _COMMON | {"deps", "link_style", "srcs"},
}
_GLOBALS = """
targets = []
def package_name(): return {package}
def read_root_config(section, key, default): return {config}.get(section + "." + key, default)
def native_genrule(**given): targets.append(("genrule", given))
def native_prebuilt_cxx_library(**given): targets.append(("prebuilt_cxx_library", given))
def cxx_binary(**given): targets.append(("cxx_binary", given))
"""


def evaluate(text, package="", config=None):
    """Gives the attributes of each target, by its name."""
    # starlark-go has no `struct`, and its Python binding no `load`.
    macros = (PROJECT / "buck/defs.bzl").read_text().replace("native.", "native_")
    given = _GLOBALS.format(package=json.dumps(package), config=json.dumps(config or {}))
    starlark = starlark_go.Starlark()
    starlark.exec(given + macros + re.sub(r"^load\(.*", "", text, flags=re.M))
    targets = {}
    for rule, attributes in starlark.get("targets"):
        assert attributes.keys() <= _ATTRIBUTES[rule] and attributes["name"] not in targets
        targets[attributes["name"]] = attributes
    return targets


class Package:
    """The targets of one BUCK file, whose sources are in `folder`."""

    def __init__(self, folder, text, pt):
        self.folder = folder
        self.targets = evaluate(text, config={"pytorch_mobile.pt": str(pt)})
        self.results = {}

    def path(self, source):
        """Builds a target if need be, and gives the path of its output, or of a file."""
        if not (label := re.fullmatch(r":([^\[]+)(?:\[(.*)\])?", source)):
            return self.folder / source
        target, out = self.targets[label[1]], self.folder / "buck-out" / label[1] / "out"
        result = self.run(label[1])
        assert result.returncode == 0, result.stderr
        (path,) = target["outs"][label[2]] if label[2] else [target.get("out", "")]
        assert all((out / x).exists() for (x,) in target.get("outs", {}).values())
        return out / path

    def run(self, name):
        """Runs a genrule, once, in a folder of links to its sources."""
        if name not in self.results:
            target, place = self.targets[name], self.folder / "buck-out" / name
            assert "$(" not in target["cmd"], "Buck would take that for a macro"
            for folder in ("srcs", "out"):
                (place / folder).mkdir(parents=True)
            for path, source in target["srcs"].items():
                (place / "srcs" / path).parent.mkdir(parents=True, exist_ok=True)
                (place / "srcs" / path).symlink_to(self.path(source))
            out = os.path.normpath(f"../out/{target.get('out', '')}")
            settings = target.get("env", {}) | {"OUT": out}
            command = ["bash", "-ec", target["cmd"]]
            self.results[name] = call(*command, cwd=place / "srcs", settings=settings)
        return self.results[name]

    def flags(self, library):
        """What a program that depends on a prebuilt_cxx_library is compiled and linked with."""
        target, links = self.targets[library], self.folder / "buck-out" / "shared_libraries"
        shared = self.path(target["shared_lib"])
        links.mkdir()
        (links / target["soname"]).symlink_to(shared)
        folders = [word for x in target["header_dirs"] for word in ("-isystem", self.path(x))]
        return [*folders, shared, f"-Wl,-rpath,{links}"]
