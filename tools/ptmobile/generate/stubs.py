"""Writes the files that are compiled: each sets options, then includes one upstream source."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from ptmobile.catalog.data import POLICY, any_of
from ptmobile.catalog.index import OWN_SIZE, OWN_SPEED, Backends, File
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.selection.plan import Slice
from ptmobile.selection.select import Settings

_LOSES_NAN = any_of(POLICY["compiling"]["lose_nan"])
_TOLD_OF_XNNPACK = any_of(POLICY["scope"]["told_of_xnnpack"])
_UNUSED = any_of(POLICY["compiling"]["unused_microkernels"])
# The vector headers come first, since all files must agree on them.
_RARE_DTYPES = "#include <ATen/cpu/vec/functional.h>\n#undef C10_MOBILE"


def stub_name(source: str) -> str:
    """Archives know a member by its last name alone, so that holds the whole path."""
    name = source.removeprefix("aten/src/ATen/").replace("/", "_")
    return f"{name.removesuffix('.cc')}.cpp" if name.endswith(".cc") else name


def torch_stub(source: str, file: File, part: Slice | None, settings: Settings) -> str:
    return "".join(f"{line}\n" for line in _torch_lines(source, file, part, settings))


def _torch_lines(source: str, file: File, part: Slice | None, settings: Settings) -> Iterator[str]:
    yield f'#include "runtime/stubs/{"options" if file.flags == "standalone" else "prelude"}.h"'
    if file.backends:
        yield from backend_defines(source, settings)
    if file.vector:
        yield "#define CPU_CAPABILITY DEFAULT\n#define CPU_CAPABILITY_DEFAULT"
    if part is not None and file.flags != "standalone":
        lists = {"OPERATORS": part.operators, "CLASSES": part.classes, "STUBS": part.stubs}
        for macro, names in lists.items():
            yield f"#define PT_{macro} {json.dumps(';'.join(names))}"
        yield "#define PT_DTYPES " + "".join(_dtype_entry(*item) for item in part.dtypes.items())
        yield '#include "runtime/stubs/slice.h"'
        if part.skipped:
            yield f"#define PT_SKIPPED {json.dumps(';'.join(part.skipped))}"
            yield '#include "runtime/stubs/skip.h"'
    if part is not None and part.rare_dtypes:
        yield _RARE_DTYPES
    own = file.flags in (OWN_SIZE, OWN_SPEED)
    yield f'#include "{source}"' if own else f"#include <{source}>"


def backend_defines(source: str, settings: Settings) -> Iterator[str]:
    if settings.xnnpack and _TOLD_OF_XNNPACK.search(source):
        yield "#define USE_XNNPACK"
    if settings.qnnpack:
        yield "#define USE_PYTORCH_QNNPACK"


def _dtype_entry(tag: str, dtypes: Sequence[str]) -> str:
    # Names from a trace become code only if they are PyTorch's own.
    known = ", ".join(f"Dtype::{dtype}" for dtype in SCALAR_TYPES if dtype in dtypes)
    return f"{{{json.dumps(tag)}, Mask({known})}}, "


def backend_stubs(backends: Backends, symbols: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """The flags, name and text of each XNNPACK and QNNPACK file that the symbols reach."""
    used = (name for name in backends.reach(symbols) if not _UNUSED.match(name))
    sources = {definition.file for name in used for definition in backends.nodes[name]}
    for source in sorted(sources):
        flags = backends.files[source].flags
        library = "qnnpack" if flags.startswith("qnnpack") else "xnnpack"
        name = stub_name(f"{library}/{source.rpartition('src/')[2]}")
        headers = [f"{library}_config", *["keep_nan"] * bool(_LOSES_NAN.search(source))]
        options = "".join(f'#include "runtime/stubs/{header}.h"\n' for header in headers)
        yield flags, name, f"{options}#include <{source}>\n"
