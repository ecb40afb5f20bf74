"""Lists every file to compile, for the shared core and for one runtime."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ptmobile.catalog import Catalog
from ptmobile.generate.operators import operator_files
from ptmobile.generate.stubs import backend_stubs, stub_name, torch_stub
from ptmobile.index import Index
from ptmobile.plan import Plan
from ptmobile.selection import Settings


class Source(NamedTuple):
    flags: str  # the set of compiler flags that it needs
    name: str
    text: str


def core_sources(index: Index) -> Iterator[Source]:
    for source, file in index.files.items():
        if file.core:
            yield Source(file.flags, stub_name(source), torch_stub(source, file, None, Settings()))


def registration_sources(index: Index, catalog: Catalog, plan: Plan) -> Iterator[Source]:
    for name, text in operator_files(index, catalog, plan).items():
        yield Source("size", name, text)
    for source, part in plan.files.items():
        file = index.files[source]
        yield Source(file.flags, stub_name(source), torch_stub(source, file, part, plan.settings))


def runtime_sources(
    index: Index, catalog: Catalog, plan: Plan, architecture: str
) -> Iterator[Source]:
    yield from registration_sources(index, catalog, plan)
    yield from map(Source._make, backend_stubs(index.backends(architecture), plan.backend_symbols))
