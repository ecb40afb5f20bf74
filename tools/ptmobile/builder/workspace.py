"""Writes the Bazel workspace for a request: the user's files, a copy of the rules, and targets."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptmobile.builder.folders import Files, files_in
from ptmobile.builder.request import HEADER_SUFFIXES, Model, Registry, Request
from ptmobile.builder.staging import Stage
from ptmobile.catalog.data import ROOT
from ptmobile.catalog.platforms import PLATFORMS, this_machine
from ptmobile.errors import InputError
from ptmobile.models import Kind

RULES = "rules_pytorch_mobile"
# What a build reads of this project, besides this package. pyproject.toml puts it into the wheel.
CARRIED = (
    *("BUILD.bazel", "LICENSE", "MODULE.bazel", "rules", "runtime", "third_party", "toolchains"),
    *("tools/BUILD.bazel", "tools/bazel", "tools/bootstrap", "tools/ptandroid", "tools/ptconvert"),
)

_MODULE = f"""\
module(name = "pt_build")

bazel_dep(name = "rules_cc", version = "0.0.11")
bazel_dep(name = "{RULES}")
local_path_override(
    module_name = "{RULES}",
    path = "{RULES}",
)

register_toolchains("@{RULES}//toolchains:host_clang")
"""
_BAZELRC = f"""\
import %workspace%/{RULES}/rules/configs.bazelrc

# PATH stays out of cache keys, so that all your projects share what is compiled.
build --incompatible_strict_action_env
"""

_Value = str | bool | int | None | Sequence[str | Path] | Mapping[str, str]


@dataclass(frozen=True)
class BuiltModel:
    """One model of the result."""

    origin: Path
    place: str  # in the result
    label: str
    file: str  # in the workspace or, if it is converted, in bazel-bin
    converted: bool
    traced: bool
    test: str | None  # its target
    can_run: bool


@dataclass(frozen=True)
class Workspace:
    files: Files
    origins: dict[str, Path]  # the user's file behind each path that a message may name
    product: str  # the target of the kit, the archive or the framework
    models: Sequence[BuiltModel]

    @property
    def tests(self) -> list[str]:
        return [model.test for model in self.models if model.test]


def rules() -> Files:
    """The copy of this project that a workspace holds."""
    if not (ROOT / "MODULE.bazel").is_file():
        fix = "install `pt` with pip. In a Bazel workspace, use pt_cc_archive instead"
        raise InputError("pt", "this copy was started by Bazel, and does not carry the rules", fix)
    files: Files = {}
    for name in CARRIED:
        found = files_in(ROOT / name) if (ROOT / name).is_dir() else {"": ROOT / name}
        files |= {str(Path(RULES, name, path)): file for path, file in found.items()}
    package = files_in(Path(__file__).parents[1])
    own = {path: file for path, file in package.items() if not path.startswith("data/")}
    return files | {f"{RULES}/tools/ptmobile/{path}": file for path, file in own.items()}


def plan(request: Request) -> Workspace:
    """All of the workspace but `rules()`."""
    targets = _Targets(request)
    texts = {
        ".bazelignore": f"{RULES}\n",
        ".bazelrc": _BAZELRC + "".join(f"build {option}\n" for option in _options(request)),
        "BUILD.bazel": targets.text(),
        "MODULE.bazel": _MODULE,
        "WORKSPACE.bzlmod": "",
    }
    files = targets.stage.files | {k: v.encode(errors="surrogateescape") for k, v in texts.items()}
    origins = targets.stage.origins | {model.file: model.origin for model in targets.models}
    return Workspace(files, origins, targets.product, targets.models)


def _options(request: Request) -> Iterator[str]:
    if request.is_kit and request.targets[0] != this_machine():
        yield f"--config={request.targets[0]}"
    if not request.aar and request.min_sdk:
        yield f"--@{RULES}//toolchains:android_api_level={request.min_sdk}"
    if request.dispatch == "static":
        yield "--config=static_dispatch"
    if not request.xnnpack:
        yield "--config=no_xnnpack"
    if not request.qnnpack:
        yield "--config=no_qnnpack"


class _Targets:
    def __init__(self, request: Request) -> None:
        self.stage = Stage()
        self.models: list[BuiltModel] = []
        self._request = request
        self._calls: list[tuple[str, str]] = []
        self._name = name = request.own.name
        self.product = f"{name}_{'kit' if request.is_kit else 'aar' if request.aar else 'apple'}"

        own, srcs = self.stage.add_registry(Path(), request.own, request.srcs)
        headers = [x for x in srcs if x.suffix in HEADER_SUFFIXES]
        own = dataclasses.replace(own, sources=(*own.sources, *headers))
        merged = [self.stage.add_registry(Path("registries", x.name), x)[0] for x in request.merged]
        self._custom = self._add_custom([own, *merged])
        deps = [self._add_registry(x, f"{name}_{n}", x.name) for n, x in enumerate(merged, 1)]
        registry = self._add_registry(own, name, "", [*deps, *self._custom])
        if request.aar:
            abis = [PLATFORMS[target]["abi"] for target in request.targets]
            self._add(
                "pt_android_archive",
                self.product,
                abis=abis,
                min_sdk=request.min_sdk,
                registry=registry,
            )
        elif request.framework:
            self._add_framework(registry)
        else:
            self._add_kit(registry, [x for x in srcs if x not in headers], headers)

    def text(self) -> str:
        ours = sorted({rule for rule, _ in self._calls} - {"cc_library"})
        lines = [f"load({', '.join(map(_literal, [f'@{RULES}//rules:defs.bzl', *ours]))})"]
        if any(rule == "cc_library" for rule, _ in self._calls):
            lines.insert(0, 'load("@rules_cc//cc:defs.bzl", "cc_library")')
        return "\n".join([*lines, *(f"\n{rule}(\n{body})" for rule, body in self._calls)]) + "\n"

    def _add(self, rule: str, name: str, **attributes: _Value) -> str:
        """Declares a target, without the attributes that are None or empty, and gives its label."""
        given = {key: x for key, x in attributes.items() if x not in (None, [], ())}
        lines = (f"    {key} = {_literal(x)},\n" for key, x in ({"name": name} | given).items())
        self._calls.append((rule, "".join(lines)))
        return f":{name}"

    def _add_custom(self, registries: Sequence[Registry]) -> list[str]:
        """A registry of all custom operators, which each tracer needs too."""
        # Bazel expands variables in the flags of a cc_library, and splits them as a shell does.
        copts = [shlex.quote(flag).replace("$", "$$") for flag in self._request.copts]
        deps = []
        for number, registry in enumerate(registries):
            headers = [x for x in registry.sources if x.suffix in HEADER_SUFFIXES]
            folder = f"registries/{registry.name}/src" if number else "src"
            if registry.sources:
                library = self._add(
                    "cc_library",
                    f"{self._name}_{number}_code" if number else f"{self._name}_code",
                    srcs=[x for x in registry.sources if x not in headers],
                    hdrs=headers,
                    copts=copts,
                    cxxopts=["-std=c++17"],
                    includes=[folder],
                    linkstatic=True,
                    deps=[f"@{RULES}//runtime:model"],
                    alwayslink=True,
                )
                deps.append(library)
        if any(registry.torchvision for registry in registries):
            deps.append(f"@{RULES}//runtime/torchvision")
        names = [name for x in registries for name in x.custom_names]
        graphs = [graph for x in registries for graph in x.dependency_graphs]
        if not (deps or names or graphs):
            return []
        name = f"{self._name}_custom"
        self._add("pt_op_registry", name, custom_names=names, dependency_graphs=graphs, deps=deps)
        return [f":{name}"]

    def _add_registry(
        self, registry: Registry, prefix: str, folder: str, deps: Sequence[str] = ()
    ) -> str:
        labels = [self._add_model(registry, model, prefix, folder) for model in registry.models]
        return self._add(
            "pt_op_registry",
            f"{prefix}_ops",
            all_dtypes=registry.all_dtypes or None,
            models=[model for model, _ in labels],
            only_traced_paths=registry.only_traced_paths or None,
            op_lists=registry.op_lists,
            ops=registry.ops,
            traces=[*registry.traces, *(trace for _, trace in labels if trace)],
            training=registry.training or None,
            deps=deps,
        )

    def _add_model(
        self, registry: Registry, model: Model, prefix: str, folder: str
    ) -> tuple[str, str | None]:
        """Gives the labels of the model as it ships, and of its trace."""
        request, stem = self._request, model.path.stem
        lite = request.runtime == "lite"
        label = file = str(model.path)
        name = model.name
        converted = model.kind is Kind.EXPORTED or (model.kind is Kind.TORCHSCRIPT and lite)
        if converted:
            target = str(model.path.parent.with_name("converted") / stem)
            optimize = registry.optimize and request.xnnpack and not registry.training
            label = self._add(
                "pt_mobile_model",
                target,
                src=file,
                inputs=model.inputs,
                optimize=None if optimize else False,
                preserved_methods=model.preserved_methods,
            )
            file, name = f"{target}.ptl", f"{Path(name).stem}.ptl"

        trace = test = None
        if model.can_run and registry.trace and lite and not registry.training:
            trace = self._add(
                "pt_model_trace",
                f"{prefix}.{stem}_trace",
                inputs=model.inputs,
                model=label,
                deps=self._custom,
            )
        if model.can_run and request.test and request.can_run_here:
            test = f"{prefix}.{stem}_test"
            self._add(
                "pt_model_test",
                test,
                timeout="long",
                expected=model.expected,
                inputs=model.inputs,
                library=f":{self.product if request.aar else self._name}",
                model=label,
            )

        origin, place = self.stage.origins[str(model.path)], str(Path("models", folder, name))
        if other := next((x for x in self.models if x.place == place), None):
            cause = f"would be {place} in the result, and so would {other.origin}"
            raise InputError(str(origin), cause, "name each model once, or rename one")
        self.models.append(
            BuiltModel(origin, place, label, file, converted, bool(trace), test, model.can_run)
        )
        return label, trace

    def _add_framework(self, registry: str) -> None:
        self._add(
            "pt_apple_framework",
            self.product,
            minimum_os=dict(self._request.minimum_os) or None,
            module_name=self._name,
            platforms=self._request.targets,
            registry=registry,
        )
        if any(model.test for model in self.models):
            self._add("pt_selective_library", self._name, registry=registry)

    def _add_kit(
        self, registry: str, entry_points: Sequence[Path], headers: Sequence[Path]
    ) -> None:
        request = self._request
        library = self._add(
            "pt_selective_library",
            self._name,
            srcs=entry_points,
            copts=request.copts if entry_points else None,
            exports=request.exports or ["c", *(["srcs"] if entry_points else [])],
            linkopts=request.linkopts,
            registry=registry,
            runtime=None if request.runtime == "lite" else request.runtime,
        )
        # A kit's models share one folder, and those of different teams may have one name.
        own = [x for x in self.models if Path(x.place).parent == Path("models")]
        self._add(
            "pt_cc_archive",
            self.product,
            hdrs=headers,
            library=library,
            models=[x.label for x in own],
        )


def _literal(value: _Value | Path) -> str:
    """Starlark for a value. Bazel reads a BUILD file as bytes, so text outside ASCII stays."""
    if isinstance(value, str | Path):
        escaped = (f"\\{ord(x):03o}" if x < " " else "\\" * (x in '"\\') + x for x in str(value))
        return f'"{"".join(escaped)}"'
    if value is None or isinstance(value, int):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(x)}" for k, x in value.items()) + "}"
    if len(value) == 1:
        return f"[{_literal(value[0])}]"
    return "[\n" + "".join(f"        {_literal(item)},\n" for item in value) + "    ]"
