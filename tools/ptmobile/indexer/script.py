"""Works out what the TorchScript compiler needs of the operators, beyond what a model names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ptmobile.catalog import Catalog
from ptmobile.errors import InputError
from ptmobile.index import Index, Script
from ptmobile.indexer.sections import FULL_JIT_PRIMS
from ptmobile.indexer.sources import Sources

_BUILTINS = "torch/csrc/jit/frontend/builtin_functions.cpp"
_UPGRADERS = "torch/csrc/jit/operator_upgraders/upgraders_entry.cpp"
_NORMALIZER = "torch/csrc/jit/passes/normalize_ops.cpp"

# The compiler and its passes insert these, for control flow, tuples and signed or complex literals.
ALWAYS = (
    *("aten::__and__.bool", "aten::__is__", "aten::__isnot__", "aten::__not__"),
    *("aten::__derive_index", "aten::__getitem__.t", "aten::__range_length", "aten::len.t"),
    *(f"aten::{name}.int" for name in ("add", "eq", "gt", "lt", "ne")),
    *(f"aten::{name}.bool" for name in ("eq", "ne")),
    *(f"aten::neg.{kind}" for kind in ("complex", "float", "int")),
    *(f"aten::{name}.{kind}_complex" for name in ("add", "sub") for kind in ("float", "int")),
    *("prim::RaiseException", "prim::TupleIndex", "prim::TupleUnpack", "prim::Uninitialized"),
    "prim::unchecked_cast",
)

# What runs in place of a call by this name, apart from the name's own overloads and ALWAYS: the
# body of a builtin function, which competes with them; an upgrader; or a pass's rewrite.
_BRINGS: Mapping[str, Sequence[str]] = {
    **dict.fromkeys(("aten::add", "aten::device", "aten::eq", "aten::mul", "aten::ne"), ()),
    **dict.fromkeys(("aten::_single", "aten::_pair", "aten::_triple", "aten::_quadruple"), ()),
    "aten::__contains__": ("aten::find", "aten::len.str"),
    "aten::_assert": ("aten::Bool.Tensor",),
    "aten::_assert_int_or_pair": (),
    "aten::div": ("aten::is_floating_point", "aten::mul.Scalar", "aten::reciprocal"),
    "aten::div_": ("aten::is_floating_point",),
    "aten::floordiv": ("aten::floor_divide", "aten::floor_divide.Scalar"),
    "aten::full": ("aten::Float.Scalar",),
    "aten::ge": ("aten::le.Scalar",),
    "aten::gt": ("aten::lt.Scalar",),
    "aten::le": ("aten::ge.Scalar",),
    "aten::list_with_default": (),
    "aten::lt": ("aten::gt.Scalar",),
    "aten::rsub": ("aten::sub.Scalar", "aten::sub.Tensor"),
    "aten::sub": ("aten::add.Scalar", "aten::neg"),
    "aten::type": ("aten::to.dtype",),
    "prim::H": ("aten::matrix_H",),
    "prim::T": ("aten::numpy_T",),
    "prim::mH": ("aten::mH",),
    "prim::mT": ("aten::mT",),
    "prim::ndim": ("aten::dim",),
    "prim::shape": ("aten::size",),
}
# Autograd and saving from inside a model, which no runtime can do.
_UNUSABLE_PRIMS = re.compile(r"aten::(_grad_sum_to_size|backward|grad|save)\b")


def full_jit_prims(sources: Sources) -> list[str]:
    """The operators that only the full interpreter has. All are always registered."""
    names = re.findall(r'"((?:aten|prim)::[\w.]+)\(', sources.text(FULL_JIT_PRIMS))
    return [name for name in names if not _UNUSABLE_PRIMS.match(name)]


def script_tables(
    index: Index, section: Index, catalog: Catalog, marked: Iterable[str], sources: Sources
) -> Script:
    """`marked` are the hand-written schemas, in the order of their registration."""
    schemas: dict[str, list[str]] = {}
    for schema in dict.fromkeys((*_native_schemas(catalog, sources), *map(_plain, marked))):
        # A schema with a custom class can be parsed only where that class is registered.
        if "torch.classes." not in schema:
            schemas.setdefault(re.split(r"[.(]", schema, maxsplit=1)[0], []).append(schema)
    brings = {name: list(operators) for name, operators in _BRINGS.items()}
    for alias, name in re.findall(r"\{(aten::\w+), (aten::\w+)\}", sources.text(_NORMALIZER)):
        brings[alias] = [*index.overloads[name], *_BRINGS.get(name, ())]
    _check(index, brings, sources)
    return Script(schemas, sorted(schemas.keys() & _mentioned(section, sources)), brings)


def _native_schemas(catalog: Catalog, sources: Sources) -> Iterator[str]:
    """In the order of native_functions.yaml, and then the generated variants.

    The desktop's order comes of how its files are linked. This one agrees with it wherever one call
    fits two overloads that could give different results.
    """
    text = sources.text("aten/src/ATen/native/native_functions.yaml")
    written = [f"aten::{name}" for name in re.findall(r"^- func: ([\w.]+)\(", text, re.MULTILINE)]
    for name in (*written, *catalog.operators):
        # PyTorch keeps this one from the compiler, in favour of the interpreter's own.
        if name != "aten::backward":
            yield catalog.operators[name].schema


def _plain(schema: str) -> str:
    """Undoes the escapes of LLVM's text."""
    text = re.sub(r"\\([0-9A-F]{2}|\\)", lambda m: chr(int(m[1], 16)) if m[1][1:] else "\\", schema)
    return re.sub(r"\s*\n\s*", " ", text)


def _mentioned(section: Index, sources: Sources) -> Iterator[str]:
    """Every name that the compiler may look up by itself. Each must be declared, if not held."""
    for file in section.files:
        text = sources.text(file)
        if file == _NORMALIZER:
            text = text.partition("getOperatorAliasMap() {")[0]
        yield from re.findall(r"\b(?:aten|prim)::\w+", text)
        if file in (_BUILTINS, _UPGRADERS):
            yield from (f"aten::{name}" for name in re.findall(r"\.(\w+)", text))


def _check(index: Index, brings: Mapping[str, Sequence[str]], sources: Sources) -> None:
    fix = "bring tools/ptmobile/indexer/script.py up to date"
    for name in re.findall(r"^def (\w+)\(", sources.text(_BUILTINS), re.MULTILINE):
        if f"aten::{name}" not in brings and f"prim::{name}" not in brings:
            raise InputError(_BUILTINS, f"nothing says what the builtin {name} calls", fix)
    for name in (*ALWAYS, *(operator for operators in brings.values() for operator in operators)):
        if name not in index.operators:
            raise InputError(_BUILTINS, f"there is no operator {name}", fix)
