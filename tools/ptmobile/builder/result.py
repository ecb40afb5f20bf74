"""Gathers what a build made, and says what it is."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ptmobile.builder.events import Events
from ptmobile.builder.folders import Files, files_in
from ptmobile.builder.request import Request
from ptmobile.builder.workspace import BuiltModel, Workspace
from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.package.tree import read_zip

_PASS = re.compile(r"^PASS .* \(1 thread\): (matches)?", re.M)


def gather(request: Request, workspace: Workspace, folder: Path) -> Files:
    """The files of the result, from the workspace in `folder`."""
    built = folder / "bazel-bin"
    files: Files = {}
    if request.aar:
        files[f"{request.own.name}.aar"] = built / f"{workspace.product}.aar"
        for abi in (PLATFORMS[target]["abi"] for target in request.targets):
            files[f"selection/{abi}.yaml"] = built / f"{workspace.product}_selection/{abi}.yaml"
    elif request.framework:
        # The zip has the links of a framework for macOS, which `files_in` would follow.
        files |= read_zip(built / f"{workspace.product}.xcframework.zip")
        package = files_in(built / workspace.product)
        files |= {path: file for path, file in package.items() if ".xcframework/" not in path}
        for target in request.targets:
            selection = f"selection/{target}.yaml"
            files[selection] = built / f"{workspace.product}_{selection}"
    else:
        kit = files_in(built / workspace.product)
        for path, file in kit.items():
            if not path.startswith("models/"):
                # The user's headers are in the workspace's src/.
                files[re.sub(r"^include/src/", "include/", path)] = file
    # Under the user's own names, which a workspace cannot always keep.
    return files | {x.place: (built if x.converted else folder) / x.file for x in workspace.models}


def summarise(request: Request, workspace: Workspace, events: Events, out: Path) -> dict[str, Any]:
    """The result in `out`, as JSON."""
    name = request.own.name
    suffix = "dylib" if PLATFORMS[request.targets[0]]["os"] == "macos" else "so"
    product = out / f"lib/lib{name}.{suffix}"
    libraries = {}
    if request.framework:
        product = out / f"{name}.xcframework"
        for file in sorted(product.glob(f"*/{name}.framework/{name}")):
            libraries[str(file.relative_to(product))] = file.stat().st_size
    elif request.aar:
        product = out / f"{name}.aar"
        with zipfile.ZipFile(product) as archive:
            libraries = {
                x.filename: x.file_size for x in archive.infolist() if x.filename.endswith(".so")
            }
    return {
        "file": str(product),
        "bytes": sum(libraries.values()) if request.framework else product.stat().st_size,
        "targets": list(request.targets),
        "libraries": libraries,
        "models": [_model(request, model, events, out) for model in workspace.models],
    }


def _model(request: Request, model: BuiltModel, events: Events, out: Path) -> dict[str, Any]:
    calls = _PASS.findall(events.tests[model.test].log) if model.test else []
    if model.test:
        untested = None
    elif not request.test:
        untested = "--no-test was given"
    elif not request.can_run_here:
        untested = f"this machine cannot run {request.targets[0]}"
    else:
        untested = "it has no --inputs"
    return {
        "source": str(model.origin),
        "file": str(out / model.place),
        "bytes": (out / model.place).stat().st_size,
        "converted": model.converted,
        "traced": model.traced,
        "calls": len(calls),
        "matched": calls.count("matches"),
        "untested": untested,
    }


def lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['file']}: {summary['bytes']:,} bytes, for {', '.join(summary['targets'])}"
    for name, size in summary["libraries"].items():
        yield f"  {name}: {size:,} bytes"
    for model in summary["models"]:
        facts = [f"{model['bytes']:,} bytes", *(x for x in ("converted", "traced") if model[x])]
        yield f"{model['file']}: {', '.join(facts)}; {_verdict(model)}"


def _verdict(model: dict[str, Any]) -> str:
    calls, matched = model["calls"], model["matched"]
    if model["untested"]:
        return f"not tested, as {model['untested']}"
    ran = f"{calls} call{'' if calls == 1 else 's'} ran"
    if not matched:
        return f"{ran}, with no expected result to compare"
    return (
        f"{ran} and matched"
        if matched == calls
        else f"{ran}, and the {matched} with an expected result matched"
    )
