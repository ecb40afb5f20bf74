"""Works out what the TorchScript compiler needs of the operators, beyond what a model names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dev.indexer.policy import FILE, FULL_JIT_PRIMS, SCRIPT
from dev.indexer.sources import Sources
from ptmobile.catalog.data import any_of
from ptmobile.catalog.index import Index, Script
from ptmobile.catalog.operators import Catalog
from ptmobile.errors import InputError

_BUILTINS = "torch/csrc/jit/frontend/builtin_functions.cpp"
_UPGRADERS = "torch/csrc/jit/operator_upgraders/upgraders_entry.cpp"
_NORMALIZER = "torch/csrc/jit/passes/normalize_ops.cpp"

_UNUSABLE_PRIMS = any_of(SCRIPT["unusable"])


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
    brings = dict(SCRIPT["brings"])
    for alias, name in re.findall(r"\{(aten::\w+), (aten::\w+)\}", sources.text(_NORMALIZER)):
        brings[alias] = [*index.overloads[name], *SCRIPT["brings"].get(name, ())]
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
    fix = f"bring [script] in {FILE} up to date"
    for name in re.findall(r"^def (\w+)\(", sources.text(_BUILTINS), re.MULTILINE):
        if f"aten::{name}" not in brings and f"prim::{name}" not in brings:
            raise InputError(_BUILTINS, f"nothing says what the builtin {name} calls", fix)
    for name in (*SCRIPT["always"], *(one for operators in brings.values() for one in operators)):
        if name not in index.operators:
            raise InputError(_BUILTINS, f"there is no operator {name}", fix)
