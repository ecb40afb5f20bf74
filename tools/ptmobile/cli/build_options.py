"""The options of `pt build`, and the request that they make."""

from __future__ import annotations

import dataclasses
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ptmobile.builder import saved
from ptmobile.builder.request import (
    HEADER_SUFFIXES,
    NAME,
    SOURCE_SUFFIXES,
    Model,
    Registry,
    Request,
    open_model,
)
from ptmobile.catalog.index import load_index
from ptmobile.catalog.platforms import PLATFORMS, this_machine
from ptmobile.cli import inputs
from ptmobile.errors import InputError
from ptmobile.models import Kind, kind_of

_OLDEST_SDK = 21
_CODE = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES)
_ANDROID = [name for name, entry in PLATFORMS.items() if entry["os"] == "android"]
_APPLE = [name for name, entry in PLATFORMS.items() if "sdk" in entry]
_OF_A_KIT = {"--src": "src", "--export": "export", "--linkopt": "linkopt", "--runtime": "runtime"}
_OF_A_BUILD = _OF_A_KIT | {
    "--aar": "aar",
    "--target": "target",
    "--min-sdk": "min_sdk",
    "--minimum-os": "minimum_os",
    "--copt": "copt",
    "--no-xnnpack": "no_xnnpack",
    "--no-qnnpack": "no_qnnpack",
    "--no-test": "no_test",
}


class _InOrder(Action):
    """Records an option with its place, since it belongs to the --model before it."""

    def __call__(self, _: ArgumentParser, options: Namespace, values: Any, __: Any = None) -> None:
        options.per_model = [*options.per_model, (self.dest, values)]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="*",
        metavar="INPUT",
        help="a model, an operator list, the C++ of custom operators, or a saved registry",
    )

    def many(group: Any, flag: str, metavar: str, text: str, **more: Any) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=text, **more)

    def switch(group: Any, flag: str, text: str) -> None:
        group.add_argument(flag, action="store_true", help=text)

    group = parser.add_argument_group("what to write")
    where = group.add_mutually_exclusive_group(required=True)
    where.add_argument("-o", "--out", type=Path, metavar="DIR", help="build into this folder")
    where.add_argument("--eject", type=Path, metavar="DIR", help="write the Bazel workspace")
    where.add_argument(
        "--save-registry", type=Path, metavar="DIR", help="write the inputs, for a later build"
    )
    switch(group, "--aar", "an Android archive with the Java API, in place of a kit")
    text = f"one of {', '.join(PLATFORMS)}. Apple's give a framework; repeat it for that or --aar"
    many(group, "--target", "PLATFORM", text, choices=PLATFORMS)
    group.add_argument("--min-sdk", type=int, metavar="N", help="default: the NDK's oldest API")
    many(group, "--minimum-os", "VERSION", "the oldest system, as 15.0, ios=15.0 or macos=12.0")
    text = "gives libNAME.so, NAME.aar or NAME.xcframework; default: ptmobile"
    group.add_argument("--name", help=text)

    group = parser.add_argument_group("for the only model, or for the --model before them")
    parser.set_defaults(per_model=[])
    for flag, metavar, kind, count, text in [
        ("--model", "FILE", Path, None, "a model, as an INPUT is"),
        ("--inputs", "FILE", Path, "+", ".npy arguments or case files, to trace and test with"),
        ("--expected", "FILE", Path, "+", "the .npy results of those arguments"),
        ("--preserve-method", "NAME", str, 1, "keep this method too, when converting"),
    ]:
        group.add_argument(
            flag, action=_InOrder, type=kind, nargs=count, metavar=metavar, help=text
        )

    group = parser.add_argument_group("steps")
    switch(group, "--no-optimize", "convert models without freezing or prepacking them")
    switch(group, "--no-trace", "do not narrow the library to the dtypes of the inputs")
    switch(group, "--no-test", "do not run the models on the library")
    many(group, "--bazel-option", "OPTION", "such as --bazel-option=--jobs=4")

    group = parser.add_argument_group("the library")
    many(group, "--export", "WHAT", "c, srcs, api or a symbol; default: c and srcs")
    many(
        group, "--src", "FILE", "C or C++ with entry points of your own, or their header", type=Path
    )
    many(group, "--copt", "FLAG", "for your own sources, such as --copt=-DFAST")
    many(group, "--linkopt", "FLAG", "for the shared library")
    many(group, "--custom-name", "NAME", "an operator or class that is named only at run time")
    switch(group, "--torchvision", "add torchvision's operators")
    group.add_argument("--runtime", choices=("lite", "jit"), help="default: lite")
    inputs.add_selection_options(parser)


def request_from(options: Namespace) -> Request:
    """Reads every input, so that most mistakes are found before anything downloads."""
    _check_combinations(options)
    folders = [x for x in options.files if (x / saved.LISTING).is_file()]
    sources = [x for x in options.files if x.suffix in _CODE and x not in folders]
    _check_sources([*sources, *options.src])
    others = [_read(x) for x in options.files if x not in folders and x not in sources]
    lists = [item for item in others if item.listed]
    models = _models([item.path for item in others if not item.listed], options.per_model)
    if not (models or options.files or options.op or options.trace or options.src):
        raise InputError("pt build", "there is nothing to build for", "name a model")

    # The others are converted first, so only the build can check them.
    ready = [inputs.read_input(x.path) for x in models if x.kind in (Kind.LITE, Kind.FLATBUFFER)]
    if ready or lists or options.op or options.trace:
        inputs.selection_needs(load_index(), [*ready, *lists], options)

    merged = [registry for folder in folders for registry in saved.load(folder)]
    if options.training:
        merged = [dataclasses.replace(registry, training=True) for registry in merged]
    own = Registry(
        name=options.name or "ptmobile",
        models=tuple(models),
        op_lists=tuple(item.path for item in lists),
        traces=tuple(options.trace),
        dependency_graphs=tuple(options.graph),
        sources=tuple(sources),
        ops=tuple(options.op),
        custom_names=tuple(options.custom_name),
        all_dtypes=options.all_dtypes,
        only_traced_paths=options.only_traced_paths,
        training=options.training,
        torchvision=options.torchvision,
        optimize=not options.no_optimize,
        trace=not options.no_trace,
    )
    return Request(
        own=own,
        merged=tuple(saved.merge(merged)),
        srcs=tuple(options.src),
        exports=tuple(options.export),
        copts=tuple(options.copt),
        linkopts=tuple(options.linkopt),
        runtime=options.runtime or "lite",
        targets=_targets(options),
        aar=options.aar,
        framework=_is_framework(options),
        min_sdk=options.min_sdk,
        minimum_os=_minimum_os(options),
        dispatch=options.dispatch,
        xnnpack=not options.no_xnnpack,
        qnnpack=not options.no_qnnpack,
        test=not options.no_test,
    )


def _targets(options: Namespace) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(options.target or ["android_arm64" if options.aar else this_machine()])
    )


def _is_framework(options: Namespace) -> bool:
    return bool(options.target) and set(options.target) <= set(_APPLE)


def _minimum_os(options: Namespace) -> tuple[tuple[str, str], ...]:
    oldest = {PLATFORMS[x]["os"]: PLATFORMS[x]["minimum_os"] for x in options.target if x in _APPLE}
    versions = {}
    for text in options.minimum_os:
        system, _, version = text.rpartition("=")
        system = system or (next(iter(oldest)) if len(oldest) == 1 else "")
        if system not in oldest:
            fix = "name an Apple --target. With both systems, write ios=15.0 or macos=12.0"
            raise InputError("--minimum-os", f"{text!r} is of no one system that is built for", fix)
        valid = re.fullmatch(r"(\d\d?)(\.\d\d?){0,2}", version, re.A)
        if not valid or int(valid[1]) < float(oldest[system]):
            cause = f"{version!r} is {'too old' if valid else 'not a version'}"
            raise InputError("--minimum-os", cause, f"give {oldest[system]} or more")
        versions[system] = version
    return tuple(versions.items())


def _check_combinations(options: Namespace) -> None:
    def given(flags: dict[str, str]) -> list[str]:
        return [flag for flag, name in flags.items() if getattr(options, name)]

    if options.name is not None and not NAME.fullmatch(options.name):
        fix = "use up to 100 letters, digits, _ and -"
        raise InputError("--name", f"{options.name!r} cannot be part of a file's name", fix)
    if options.save_registry:
        for flag in given(_OF_A_BUILD) + ["--dispatch"] * (options.dispatch == "static"):
            raise InputError(flag, "is not part of a registry", "give it to the build that uses it")
        if not options.name:
            fix = "add --name, with one that no other team's registry has"
            raise InputError("--save-registry", "needs the registry's name", fix)
    targets = _targets(options)
    others = [target for target in targets if target not in _ANDROID]
    if options.aar:
        for flag in given(_OF_A_KIT | {"--training": "training"}):
            fix = "drop one of the two. A kit for Android takes it"
            raise InputError(flag, "does not apply to --aar, which holds the Java API", fix)
        if others:
            raise InputError("--aar", f"is not for {others[0]}", f"use {', '.join(_ANDROID)}")
    elif _is_framework(options):
        for flag in given(_OF_A_KIT):
            fix = "drop it. Custom operators are named as inputs"
            raise InputError(flag, "does not apply to a framework, which holds the C API", fix)
        if options.name and not options.name.isidentifier():
            fix = "use letters, digits and _, with no digit first"
            raise InputError("--name", f"Swift cannot import {options.name!r}", fix)
    elif len(targets) > 1:
        raise InputError("--target", "a kit is for one platform", "build each into its own folder")
    if options.min_sdk is not None and others:
        raise InputError("--min-sdk", f"is not for {others[0]}", "add --aar or an Android --target")
    if options.min_sdk is not None and options.min_sdk < _OLDEST_SDK:
        raise InputError(
            "--min-sdk", f"{options.min_sdk} is too old", f"give {_OLDEST_SDK} or more"
        )


def _check_sources(files: Sequence[Path]) -> None:
    for file in files:
        if file.suffix not in _CODE:
            fix = f"give a file that ends in one of {' '.join(_CODE)}"
            raise InputError(str(file), "is not C or C++ source", fix)
        if not file.is_file():
            raise InputError(str(file), "is not a file", "check the path")


def _read(path: Path) -> inputs.Input:
    kind = kind_of(path)
    if kind is Kind.COMPILED:
        fix = "name its C++ source, which is then compiled for the target"
        raise InputError(str(path), "is compiled code", fix)
    return inputs.Input(path) if kind is Kind.EXPORTED else inputs.read_input(path)


def _models(paths: Sequence[Path], per_model: Sequence[tuple[str, Any]]) -> list[Model]:
    models: list[tuple[Path, dict[str, list[Any]]]] = [(path, {}) for path in paths]
    current = models[0][1] if len(models) == 1 else None
    for option, value in per_model:
        if option == "model":
            models.append((value, current := {}))
        elif current is None:
            flag = "--" + option.replace("_", "-")
            fix = f"write it after its model, as in: --model a.ptl {flag} ... --model b.ptl"
            raise InputError(flag, "does not say which model it is for", fix)
        else:
            current.setdefault(option, []).extend(value)
    keys = ("inputs", "expected", "preserve_method")
    return [open_model(x, x.name, *(given.get(key, ()) for key in keys)) for x, given in models]
