"""Decides what is compiled for the index, and for which platforms."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from dev.indexer.compiler import Unit
from dev.indexer.policy import SECTIONS
from dev.indexer.sources import Sources, is_vector_kernel, stands_alone
from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.index import GENERATED, TRAINING
from ptmobile.catalog.operators import Catalog
from ptmobile.catalog.platforms import ARCHITECTURES
from ptmobile.catalog.platforms import HOST_ARCHITECTURE as HOST
from ptmobile.generate.autograd import shard_of, wrapper_lines
from ptmobile.generate.kernels import kernel_lines
from ptmobile.generate.stubs import backend_defines
from ptmobile.selection.select import Settings

_SHARDS = 6
_AUTOGRAD_SHARDS = 8
_CAPABILITY = "#define CPU_CAPABILITY DEFAULT\n#define CPU_CAPABILITY_DEFAULT\n"


def torch_units(sources: Sources, catalog: Catalog) -> Iterator[Unit]:
    """Each file for x86-64; again for ARM, or without backends, where its text tests for that."""
    for name in sources.files:
        text = _CAPABILITY if is_vector_kernel(name) else ""
        text += _marked(name)
        shares = not stands_alone(name)
        text = text if shares else f'#include "runtime/stubs/options.h"\n#include <{name}>\n'
        backends = "".join(f"{line}\n" for line in backend_defines(name, Settings()))
        included = sources.text(name)
        for architecture in ARCHITECTURES if sources.differs_by_architecture(name) else [HOST]:
            yield Unit(name, architecture, backends + text, included, uses_prelude=shares)
        if sources.differs_by_backend(name) and ("/xnnpack/" not in name or "Shim" in name):
            yield Unit(name, HOST, text, included, uses_prelude=shares)
    for shard in range(_SHARDS):
        kernels = [
            (name, key)
            for name, operator in catalog.operators.items()
            if zlib.crc32(name.encode()) % _SHARDS == shard
            for key in operator.kernels
        ]
        yield Unit(GENERATED, HOST, "\n".join(kernel_lines(catalog, kernels, private=False)))


def section_units(sources: Sources, derivatives: Derivatives) -> Iterator[Unit]:
    """No file of a section tests for an architecture or a backend."""
    for section in SECTIONS:
        for name in section.files:
            yield Unit(name, HOST, _marked(name), sources.text(name), section=section.name)
    for shard in range(_AUTOGRAD_SHARDS):
        kernels = [
            (name, key)
            for name, wrappers in derivatives.wrappers.items()
            if shard_of(name, _AUTOGRAD_SHARDS) == shard
            for key in wrappers
        ]
        text = "\n".join(wrapper_lines(derivatives, kernels))
        yield Unit(GENERATED, HOST, text, section=TRAINING)


def _marked(name: str) -> str:
    return f'#include "runtime/stubs/index_marks.h"\n#include <{name}>\n'
