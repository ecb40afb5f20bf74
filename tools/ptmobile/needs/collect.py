"""Turns models and operator lists into needs, and refuses what no runtime can serve."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from ptmobile import oplists
from ptmobile.catalog.data import POLICY, PYTORCH_RELEASE, any_of
from ptmobile.catalog.index import JIT, Index
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.errors import InputError
from ptmobile.models import ModelInfo
from ptmobile.models.info import UNKNOWN, Argument
from ptmobile.needs.need import ANY, Need
from ptmobile.oplists import OperatorEntry, OpList

_NEWER = f"export the model with {PYTORCH_RELEASE} or older, or rewrite it without that operator"
_UPGRADED_WITH_DEFAULTS = any_of(POLICY["formats"]["upgraded_with_defaults"])
_INSTRUCTION = any_of(POLICY["formats"]["instructions"])
_COMMON_DTYPES = frozenset(POLICY["dtypes"]["common"])
_CUSTOM_NAME = re.compile(r"[A-Za-z_]\w*(\.\w+|::\*|::\w+(\.\w+)?)", re.ASCII)


def model_need(index: Index, model: ModelInfo, name: str) -> Need:
    if model.format == "torchscript":
        return _script_need(index.extended([JIT]), model, name)
    roots = set(model.operators)
    asked: set[str] = set()
    for operator, count in sorted(model.operators.items()):
        upgraders = [
            upgrader
            for upgrader in index.upgraders.get(operator, ())
            if upgrader.first <= model.operator_version <= upgrader.last
        ]
        for upgrader in upgraders:
            roots.update(upgrader.operators)
            _check_upgradable(index, name, operator, model.shorter_calls.get(operator, count))
        _check_model_operator(index, name, operator, count)
        asked.update(_asked_dtypes(index, model, name, operator))
    return dataclasses.replace(_stored_need(model, name, asked), roots=sorted(roots))


def _stored_need(model: ModelInfo, name: str, asked: Iterable[str] = ()) -> Need:
    dtypes = sorted({*model.dtypes, *model.named_dtypes, *asked})
    return Need(name, classes=sorted(model.classes), dtypes=dtypes, features=sorted(model.features))


def _asked_dtypes(index: Index, model: ModelInfo, name: str, operator: str) -> Iterator[str]:
    """The dtypes that the operator's calls choose. Refuses a layout or a device that none can."""
    known = index.operators.get(operator)
    if known is None or not known.dtype_arguments:
        return
    for count, last in model.calls.get(operator, ()):
        count = (known.arguments or 0) if count is None else min(count, known.arguments or 0)
        passed: dict[int, Argument] = dict(enumerate([*[UNKNOWN] * count, *last][len(last) :]))
        for dtype in map(passed.get, known.dtype_arguments):
            if dtype == UNKNOWN:
                yield from _COMMON_DTYPES.intersection(SCALAR_TYPES[n] for n in model.numbers)
            elif isinstance(dtype, int) and 0 <= dtype < len(SCALAR_TYPES):
                yield SCALAR_TYPES[dtype]
        # An integer that follows the last dtype is a layout, and 0 is the dense one.
        layout = passed.get(known.dtype_arguments[-1] + 1)
        is_sparse = isinstance(layout, int) and layout
        if is_sparse or "meta" in passed.values():
            kind = "sparse or MKL-DNN" if is_sparse else "meta"
            cause = f"makes a {kind} tensor with {operator}; no runtime has kernels for one"
            raise InputError(name, cause, "use an ordinary dense tensor on the CPU")


def _script_need(index: Index, model: ModelInfo, name: str) -> Need:
    """The compiler chooses overloads by type when it loads the source, so any of them may run."""
    roots: set[str] = set()
    optional: set[str] = set()
    for operator in model.operators:
        overloads, brings = index.overloads.get(operator, ()), index.script.brings.get(operator)
        if len(overloads) == 1 and brings is None:
            roots.update(overloads)
        elif overloads or brings is not None:
            optional.update(overloads, brings or ())
        elif is_builtin(index, operator):
            cause = f"uses {operator}, which {PYTORCH_RELEASE}'s mobile JIT does not have"
            raise InputError(name, cause, _NEWER)
        else:
            optional.add(operator)
    return dataclasses.replace(
        _stored_need(model, name), roots=sorted(roots), optional=sorted(optional), script=True
    )


def _check_upgradable(index: Index, name: str, operator: str, count: int | None) -> None:
    """The loader calls an upgrader in the operator's place, and fills in no default argument."""
    whole = index.operators[operator].arguments
    if _UPGRADED_WITH_DEFAULTS.match(operator) and count is not None and whole and count < whole:
        raise InputError(
            name,
            f"calls an old {operator} with default arguments, which the lite interpreter's "
            "upgrader cannot fill in",
            f"save it again with {PYTORCH_RELEASE}: "
            "torch.jit.load(path)._save_for_lite_interpreter(path)",
        )


def _check_model_operator(index: Index, name: str, operator: str, count: int | None) -> None:
    known = index.operators.get(operator)
    if known is None:
        if is_builtin(index, operator):
            cause = f"uses {operator}, which {PYTORCH_RELEASE}'s lite interpreter does not have"
            raise InputError(name, cause, _NEWER)
    elif count is not None and known.arguments is not None and count > known.arguments:
        cause = f"passes {count} arguments to {operator}, which takes {known.arguments} in "
        raise InputError(name, f"{cause}{PYTORCH_RELEASE}", _NEWER)


def is_builtin(index: Index, operator: str) -> bool:
    """Whether the name is in one of PyTorch's namespaces, so that no library can define it."""
    return operator.partition("::")[0] in index.namespaces


def names_need(index: Index, names: Iterable[str], source: str) -> Need:
    """As in a list, a name without an overload stands for all its overloads."""
    entries = {}
    for name in names:
        if not oplists.is_operator_name(name):
            fix = 'write namespace::name or namespace::name.overload, such as "aten::add.Tensor"'
            raise InputError(source, f"{name!r} is not an operator's name", fix)
        entries[name] = OperatorEntry(True, False, include_all_overloads="." not in name)
    return list_need(index, OpList(entries), source)


def custom_names_need(index: Index, names: Sequence[str], source: str) -> Need:
    """Takes the user's word that some library defines these operators and classes."""
    for name in names:
        if not _CUSTOM_NAME.fullmatch(name):
            fix = "write namespace::name, namespace::name.overload, namespace::* or namespace.Class"
            raise InputError(source, f"{name!r} is not an operator's or a class's name", fix)
        if is_builtin(index, name):
            fix = "to keep one of PyTorch's operators, name it in ops"
            raise InputError(source, f"{name} is in one of PyTorch's own namespaces", fix)
    overloads = (f"{name}.{ANY}" for name in names if "." not in name)
    return Need(source, names=sorted({*names, *overloads}))


def list_need(index: Index, listed: OpList, source: str) -> Need:
    roots: set[str] = set()
    calls: set[str] = set()
    training: set[str] = set()
    optional = set(index.operators) if listed.include_all_operators else set()
    lines: dict[str, int] = {}
    for name, entry in listed.operators.items():
        found = expand(index, name, entry, source)
        if entry.is_root_operator:
            # A custom name that stands for all its overloads may itself name none.
            exact = is_builtin(index, name) or not entry.include_all_overloads
            for operator in found:
                named = exact and (operator == name or len(found) == 1)
                (roots if named else optional).add(operator)
        # Code that is not scanned may call what a list names.
        calls.update(f for f in found if f in index.operators and index.operators[f].symbol)
        if entry.is_used_for_training:
            training.update(found)
        if entry.line is not None:
            lines |= dict.fromkeys(found, entry.line)
    return Need(
        source,
        roots=sorted(roots),
        calls=sorted(calls),
        classes=listed_classes(index, listed),
        training=sorted(training),
        optional=sorted(optional - roots),
        lines=lines,
    )


def expand(index: Index, name: str, entry: OperatorEntry, source: str) -> Sequence[str]:
    if not is_builtin(index, name):
        return [name]
    if entry.include_all_overloads and name in index.overloads:
        return index.overloads[name]
    if name in index.operators:
        return [name]
    if _INSTRUCTION.fullmatch(name):
        return []
    raise unknown_operator(index, name, source, entry.line)


def unknown_operator(index: Index, name: str, source: str, line: int | None = None) -> InputError:
    nearest = oplists.nearest_names(name, index.operators)
    fix = f"did you mean {' or '.join(nearest)}?" if nearest else "remove it, or check its spelling"
    cause = f"{PYTORCH_RELEASE}'s lite interpreter has no operator {name}"
    return InputError(source, cause, fix, line)


def listed_classes(index: Index, listed: OpList) -> list[str]:
    """PyTorch's lists name a class by its last part alone."""
    names = {name.rpartition(".")[2] for name in listed.custom_classes}
    return sorted(c for c in index.classes if c.rpartition(".")[2] in names) if names else []
