"""Writes the last source of a runtime, once the rest is compiled.

A compiled file also holds functions that the selection does not reach, and they mention code that
was never compiled. Each such symbol gets a definition that throws, so the archives link whatever
the linker keeps, and a path that a trace cut off ends in an error and not a crash.

A variable cannot throw, so none is made up: it stays undefined, and the link fails if code that is
kept refers to it. Dispatch stubs are the exception, since what they hold is a function.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ptmobile.binary import (
    Format,
    Object,
    entry_point,
    names_variable,
    qualified_name,
    stub_of_kernel,
)
from ptmobile.catalog.index import STUB, Index, split_node
from ptmobile.generate.c_text import c_string

# Every runtime defines it, so that the linker's complaint about two of them gives the cure.
ONE_RUNTIME = "two_pytorch_runtimes_in_one_binary__merge_their_registries_into_one_library"

_OURS = re.compile(
    r"(vtable |typeinfo )?"
    r"((at|c10|torch|caffe2|qnnpack|ao)::|Packed[A-Z]|Quantized[A-Z]|register_\w+_params)"
    r"|xnn_|pytorch_q|pytorch_pack"
)
_PREAMBLE = """\
#include "runtime/internal/hooks.h"

#define THROWS(id, symbol, name)                                        \\
  __attribute__((weak, visibility("hidden"))) void id() __asm__(symbol); \\
  void id() { ptmobile::internal::MissingCode(name); }
#define KERNEL(id, symbol, name)                                 \\
  static void id##_kernel() { ptmobile::internal::MissingCode(name); } \\
  __attribute__((weak, visibility("hidden"))) void (*id)() __asm__(symbol) = id##_kernel;
// A stub starts as null pointers, and looks its kernel up on the first call.
#define STUB(id, symbol) \\
  __attribute__((weak, visibility("hidden"))) void* id[8] __asm__(symbol) = {};

struct __attribute__((visibility("hidden"))) PtAbsent { virtual ~PtAbsent(); };
PtAbsent::~PtAbsent() = default;
static void Absent() { ptmobile::internal::MissingCode("a class that it was about to use"); }
#define EIGHT(x) x, x, x, x, x, x, x, x
extern "C" {
__attribute__((used, visibility("hidden"))) void (*pt_absent_vtable[])() = {EIGHT(EIGHT(Absent))};
}
"""


def unresolved(runtime: Iterable[Object], clients: Iterable[Object]) -> list[str]:
    """The symbols of PyTorch and its backends that the runtime mentions and nothing defines."""
    defined = {symbol.name for item in clients for symbol in item.symbols() if symbol.defined}
    needed = set()
    for item in runtime:
        for symbol in item.symbols():
            if symbol.defined:
                defined.add(symbol.name)
            elif not symbol.weak and not symbol.thread_local:
                needed.add(symbol.name)
    return sorted(name for name in needed - defined if _OURS.match(qualified_name(name)))


def seal_source(index: Index, symbols: Sequence[str], contents: str, form: Format) -> str:
    return "\n".join([_PREAMBLE, *_identity(contents), *_definitions(index, symbols, form), ""])


def _identity(contents: str) -> Iterator[str]:
    yield f'extern "C" {{ __attribute__((visibility("hidden"))) int {ONE_RUNTIME} = 0; }}'
    yield f"static const char kSelection[] = {c_string(contents)};"
    yield "const char* ptmobile::internal::SelectionJson() { return kSelection; }"
    yield "// An initialiser keeps the text in a library that exports no way to ask for it."
    yield '__attribute__((constructor)) static void Keep() { __asm__("" :: "r"(kSelection)); }'


def _alias(form: Format, label: str, target: str) -> str:
    lines = form.alias.format(symbol=label, target=form.prefix + target).splitlines()
    return '__asm__("{}");'.format("\\n".join(lines))


def _definitions(index: Index, symbols: Sequence[str], form: Format) -> Iterator[str]:
    stubs = {rest for kind, rest in map(split_node, index.nodes) if kind == STUB}
    stubs = {name.rpartition("::")[2] for name in stubs} | set(map(stub_of_kernel, symbols))
    for number, symbol in enumerate(symbols):
        name, label = qualified_name(symbol), form.prefix + symbol
        if name.startswith("vtable "):
            yield _alias(form, label, "pt_absent_vtable")
        elif name.startswith("typeinfo "):
            yield _alias(form, label, "_ZTI8PtAbsent")
        elif stub := stub_of_kernel(symbol):
            yield f'KERNEL(pt_{number}, "{label}", "the kernel of {stub}")'
        elif names_variable(symbol):
            if name.rpartition("::")[2] in stubs:
                yield f'STUB(pt_{number}, "{label}")'
        else:
            operator = index.entry_points.get(entry_point(name) or "")
            yield f'THROWS(pt_{number}, "{label}", "{operator or name}")'
