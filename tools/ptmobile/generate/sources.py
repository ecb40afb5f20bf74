"""Lists every file to compile, for the shared core and for one runtime."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from posixpath import dirname
from typing import NamedTuple

from ptmobile.catalog.data import POLICY
from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.index import TRAINING, Index
from ptmobile.catalog.operators import Catalog
from ptmobile.generate.autograd import autograd_files
from ptmobile.generate.operators import operator_files
from ptmobile.generate.script import declarations
from ptmobile.generate.stubs import backend_stubs, stub_name, torch_stub
from ptmobile.selection.plan import Plan
from ptmobile.selection.select import Settings

_CLASHING = tuple(POLICY["compiling"]["clashing"])

# The core formats only text and integers with fmt. Its copy gets a namespace of its own, so that
# it never stands in for a user's.
_FMT_OPTIONS = """\
#define FMT_BEGIN_NAMESPACE namespace fmt { inline namespace pt_core {
#define FMT_END_NAMESPACE } }
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_DOUBLE 0
#define FMT_USE_FLOAT 0
#define FMT_USE_INT128 0
#define FMT_USE_LONG_DOUBLE 0
"""


class Source(NamedTuple):
    flags: str  # the set of compiler flags that it needs
    name: str
    text: str


def core_sources(index: Index) -> Iterator[Source]:
    """Core files are small and use the same templates, so a folder compiles as one file."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for source, file in sorted(index.files.items()):
        if file.core:
            alone = file.flags != "size" or source.endswith(_CLASHING)
            groups[file.flags, source if alone else f"{dirname(source)}.cpp"].append(source)
    for (flags, name), sources in groups.items():
        stubs = (torch_stub(source, index.files[source], None, Settings()) for source in sources)
        yield Source(flags, stub_name(name), _FMT_OPTIONS + "".join(stubs))


def registration_sources(
    index: Index, catalog: Catalog, plan: Plan, derivatives: Derivatives | None = None
) -> Iterator[Source]:
    """`derivatives` are for a plan with training."""
    index = index.extended(plan.settings.sections)
    if derivatives:
        yield from (Source(TRAINING, *item) for item in autograd_files(derivatives, plan).items())
    if plan.settings.jit:
        yield Source("declarations", "declarations.cpp", declarations(index, plan))
    for name, text in operator_files(index, catalog, plan).items():
        yield Source("operators", name, text)
    for source, part in plan.files.items():
        file = index.files[source]
        flags = "size" if part.idle and file.flags != "standalone" else file.flags
        yield Source(flags, stub_name(source), torch_stub(source, file, part, plan.settings))


def runtime_sources(
    index: Index,
    catalog: Catalog,
    plan: Plan,
    architecture: str,
    derivatives: Derivatives | None = None,
) -> Iterator[Source]:
    yield from registration_sources(index, catalog, plan, derivatives)
    yield from map(Source._make, backend_stubs(index.backends(architecture), plan.backend_symbols))
