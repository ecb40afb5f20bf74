"""Regenerates the operator index from PyTorch's and its backends' sources."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from dev.indexer import link
from dev.indexer.assemble import assemble, assemble_section
from dev.indexer.backends import QNNPACK_ROOT, index_backends
from dev.indexer.compiler import Compiler
from dev.indexer.names import name_symbols
from dev.indexer.policy import SECTIONS
from dev.indexer.script import script_tables
from dev.indexer.sources import Sources
from dev.indexer.units import section_units, torch_units
from dev.indexer.write import index_files
from ptmobile.binary.mangling import qualified_name
from ptmobile.catalog import digest
from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.index import JIT, split_node
from ptmobile.catalog.operators import Catalog
from ptmobile.catalog.platforms import ARCHITECTURES
from ptmobile.errors import run_tool

_PYTORCH_INCLUDES = (
    *(".", "aten/src", "torch/csrc/api/include", "third_party/miniz-3.0.2", "debian/pocketfft"),
    *(f"{QNNPACK_ROOT}/{folder}" for folder in ("include", "src", "deps/clog/include")),
)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, text in {
        "project": "this project's root",
        "pytorch": "PyTorch's root",
        "xnnpack": "XNNPACK's root",
        "generated": "PyTorch's generated headers",
        "catalog": "the operator catalog",
        "autograd": "autograd's generated files",
        "derivatives": "autograd's catalog",
        "clang": "the compiler, with llvm-cxxfilt beside it",
        "out": "the folder of the index",
    }.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=text)
    parser.add_argument("--include", type=Path, action="append", default=[])
    parser.add_argument("--sysroot", nargs=2, action="append", default=[], help="ARCHITECTURE PATH")
    parser.add_argument("--work", type=Path, help="keeps what was compiled, for the next run")
    return parser.parse_args()


def _regenerate(options: argparse.Namespace, work: Path) -> None:
    includes = [options.project, options.generated, options.autograd, *options.include]
    includes += [options.pytorch / folder for folder in _PYTORCH_INCLUDES]
    includes += [options.xnnpack / folder for folder in (".", "include", "src")]
    sysroots = {architecture: Path(path) for architecture, path in options.sysroot}
    compiler = Compiler(options.clang, sysroots, includes, work / digest.of_headers())
    sources = Sources(options.pytorch, [options.generated, options.autograd])
    catalog, derivatives = Catalog.load(options.catalog), Derivatives.load(options.derivatives)

    units = [*torch_units(sources, catalog), *section_units(sources, derivatives)]
    everything = list(zip(units, compiler.summarise(units), strict=True))
    compiled = [pair for pair in everything if not pair[0].section]
    cxxfilt = options.clang.with_name("llvm-cxxfilt")
    names = name_symbols(link.mentioned_symbols(everything), catalog, derivatives, cxxfilt)
    schemas = {name: text for _, summary in compiled for name, text in summary["schemas"].items()}
    redispatched = {
        split_node(names[symbol])[1]
        for symbol in set(link.mentioned_symbols(compiled))
        if qualified_name(symbol).endswith("::redispatch")
    }
    index = assemble(link.draft(compiled, names), schemas, redispatched, sources, catalog)
    sections = {}
    for section in SECTIONS:
        drafts = link.draft([p for p in everything if p[0].section in ("", section.name)], names)
        sections[section.name] = assemble_section(drafts, section, index, sources)
    script = script_tables(index, sections[JIT], catalog, schemas.values(), sources)

    backends = {
        architecture: index_backends(architecture, options.xnnpack, options.pytorch, compiler)
        for architecture in ARCHITECTURES
    }
    # `bazel run` says where the checkout is.
    out = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")) / options.out
    texts = index_files(index, sections, script, backends) | {digest.FILE: digest.dump()}
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8")


def main() -> None:
    options = _parse()
    with tempfile.TemporaryDirectory() as scratch:
        _regenerate(options, options.work or Path(scratch))


if __name__ == "__main__":
    sys.exit(run_tool(main))
