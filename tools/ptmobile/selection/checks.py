"""Refuses a selection that would fail on the device, and says what a trace left unproven."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterator, Sequence

from ptmobile import oplists
from ptmobile.catalog import index as kinds
from ptmobile.catalog.data import POLICY, any_of
from ptmobile.catalog.index import Index, node
from ptmobile.errors import InputError
from ptmobile.needs.collect import is_builtin
from ptmobile.needs.need import ANY, Need
from ptmobile.selection.closure import ROOT, Walk
from ptmobile.selection.select import Selection, Settings

_TORCHVISION = ("torchvision::nms", "torchvision::roi_align")
_UNSEEN = (
    "If a library builds the name at run time, list it in the custom_names of a pt_op_registry"
)
_SOMETIMES_LAPACK = any_of(POLICY["checks"]["sometimes_lapack"])
_SERVER_ONLY = any_of(POLICY["checks"]["server_only"])
_NO_GRADIENT = any_of(POLICY["checks"]["no_gradient"])
_QNNPACK_CLASS = any_of(node(kinds.CLASS, name) for name in POLICY["checks"]["qnnpack_classes"])
_OTHER_LAYOUT = any_of(POLICY["checks"]["other_layouts"])
_TWINS = POLICY["checks"]["twins"]
_USE_INT8 = "quantize with dtype=torch.qint8 and the qnnpack engine, or leave that layer in float"
_STATIC_TRAINING = (
    "is in a registry with training = True, and static dispatch calls kernels directly, past the "
    "dispatcher where autograd records them",
    "drop --config=static_dispatch",
)


def check_needs(index: Index, needs: Sequence[Need], settings: Settings, final: bool) -> None:
    """`final` says that no more code will be linked, so custom operators must be defined."""
    names = {name for need in needs for name in need.names}
    for need in needs:
        if final:
            check_format(need, settings)
        if need.trained and settings.dispatch == "static":
            raise InputError(need.source, *_STATIC_TRAINING)
        for _, error in refusals(index, need, settings):
            raise error
        if final:
            _check_defined(index, need, names)


def check_format(need: Need, settings: Settings) -> None:
    if need.script and not settings.jit:
        raise InputError(
            need.source,
            "is a torch.jit.save archive, which holds no bytecode for the lite interpreter",
            "convert it with pt_mobile_model(src = ...), or save it with "
            "module._save_for_lite_interpreter(path). A pt_selective_library with "
            'runtime = "jit" runs it as it is, but is larger, and takes no trace',
        )


def refusals(index: Index, need: Need, settings: Settings) -> Iterator[tuple[str, InputError]]:
    """Each of PyTorch's operators that the need is sure to run, and that is sure to fail."""
    used = [*need.roots, *(need.calls if need.scanned else ())]
    stems = {name.partition(".")[0] for name in (*used, *need.optional)}
    # Source names no overload, so a call there fails only if all of them do.
    choices: list[Sequence[str]] = [[name] for name in used if name in index.operators]
    choices += (index.overloads[s] for s in sorted(stems) if need.script and s in index.overloads)
    for name, *others in choices:
        if _TWINS.get(name.partition(".")[0]) in stems:
            continue
        problem = _problem(index, need, name, settings)
        if problem and all(_problem(index, need, other, settings) for other in others):
            yield name, InputError(need.source, *problem, line=need.lines.get(name))
    if "float16_weights" in need.features:
        cause = "has a linear or recurrent layer that was quantized to float16, which only server "
        cause += "backends implement; QNNPACK always refuses it"
        yield "quantized::linear_prepack_fp16", InputError(need.source, cause, _USE_INT8)


def _problem(index: Index, need: Need, name: str, settings: Settings) -> tuple[str, str] | None:
    if need.trained and not need.scanned and _NO_GRADIENT.match(name):
        return (
            f"is in a registry with training = True, and uses {name}: no gradient passes through "
            "a prepacked or quantized operator",
            "save the float model with _save_for_lite_interpreter, neither optimized nor frozen; "
            "a part that is not trained can be a model of its own, in another registry",
        )
    if _SERVER_ONLY.match(name):
        return (
            f"uses {name}, which only server backends implement; QNNPACK always refuses it",
            _USE_INT8,
        )
    if _OTHER_LAYOUT.match(name):
        return (
            f"uses {name}, which makes a sparse or MKL-DNN tensor; no runtime has kernels for one",
            "use dense tensors, and export the model without optimize_for_inference or to_mkldnn",
        )
    if name.startswith("prepacked::") and not settings.xnnpack:
        return (
            f"uses {name}, which needs XNNPACK, and --config=no_xnnpack leaves XNNPACK out",
            "drop that config, or convert the model with pt_mobile_model(optimize = False)",
        )
    if not settings.qnnpack and _needs_qnnpack(index, name):
        return (
            f"uses {name}, which needs QNNPACK, and --config=no_qnnpack leaves QNNPACK out",
            "drop that config, or use the float model",
        )
    if index.operators[name].needs_lapack and not _SOMETIMES_LAPACK.match(name):
        return (
            f"uses {name}, which needs LAPACK, and the mobile runtime has none",
            "compute that value before export, or write it with other operators",
        )
    return None


def _needs_qnnpack(index: Index, name: str) -> bool:
    calls = (call for d in index.nodes.get(node(kinds.OPERATOR, name), ()) for call in d.calls)
    return any(map(_QNNPACK_CLASS.match, calls))


def _check_defined(index: Index, need: Need, names: set[str]) -> None:
    for name in (*need.roots, *need.optional):
        if is_builtin(index, name) or _defines(names, name):
            continue
        if name not in need.roots and _defines({n.partition(".")[0] for n in names}, name):
            continue
        raise InputError(need.source, *_undefined(index, name), line=need.lines.get(name))
    for name in need.classes:
        if name not in index.classes and not _defines(names, name, "."):
            fix = f"add the cc_library that registers it with torch::class_ to deps. {_UNSEEN}"
            raise InputError(need.source, f"uses the class {name}, which nothing defines", fix)


def _defines(names: set[str], name: str, separator: str = "::") -> bool:
    namespace, _, rest = name.partition(separator)
    tails = (rest, f"{rest.partition('.')[0]}.{ANY}", ANY)
    heads = (namespace, ANY) if namespace in names else (namespace,)
    forms = (f"{head}{separator}{tail}" for head in heads for tail in tails)
    return not names.isdisjoint((f"{ANY}{separator}{ANY}", *forms))


def _undefined(index: Index, name: str) -> tuple[str, str]:
    fix = f"add the cc_library that registers it with TORCH_LIBRARY to deps. {_UNSEEN}"
    if name in _TORCHVISION:
        fix = 'add "@rules_pytorch_mobile//runtime/torchvision" to deps'
    elif close := [n for n in oplists.nearest_names(name, index.operators) if _same_stem(n, name)]:
        fix = f"did you mean {close[0]}? If not, {fix}"
    return f"uses {name}, which neither PyTorch nor any library in deps defines", fix


def _same_stem(left: str, right: str) -> bool:
    return left.partition("::")[2] == right.partition("::")[2]


def misspellings(index: Index, need: Need) -> Iterator[str]:
    """Custom operators whose names are nearly PyTorch's. Only a library's build can refuse them."""
    for name in (name for name in (*need.roots, *need.optional) if not is_builtin(index, name)):
        namespace, _, rest = name.partition("::")
        for close in difflib.get_close_matches(namespace.lower(), index.namespaces, cutoff=0.75):
            if (meant := f"{close}::{rest}") in index.operators or meant in index.overloads:
                where = f"{need.source}:{need.lines[name]}" if name in need.lines else need.source
                yield f"note: {where}: {name} is taken as a custom operator. Is it {meant}?"


def notes(selection: Selection) -> Iterator[str]:
    """What each root that no trace ran costs, beside the traced part of the runtime."""
    if not selection.never_ran:
        return
    narrowed = selection.narrowed
    traced = {name for walk in narrowed for name in walk}
    files = {d.file for walk in narrowed for _, d in walk.definitions}

    @functools.cache
    def cost(root: str) -> str:
        walk = Walk(selection.index, selection.scope).visit([(node(ROOT, root), root)])
        operators = sum(n.startswith(f"{kinds.CALL} ") and n not in traced for n in walk)
        added = len({d.file for _, d in walk.definitions} - files)
        tags = len({tag for _, d in walk.definitions for tag in d.tags})
        return f"{operators} more operators, {added} more files, {tags} kernels in every dtype"

    for source, roots in selection.never_ran.items():
        yield f"{source}: no trace ran these operators, so each keeps all that it can call:"
        yield from (f"  {root}: {cost(root)}" for root in roots)
