"""Regenerates the operator index from PyTorch's and its backends' sources."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from ptmobile.catalog import Catalog
from ptmobile.derivatives import Derivatives
from ptmobile.errors import run_tool
from ptmobile.index import ARCHITECTURES, JIT, QNNPACK, split_node
from ptmobile.indexer import link
from ptmobile.indexer.assemble import assemble, assemble_section
from ptmobile.indexer.backends import QNNPACK_ROOT, index_backends
from ptmobile.indexer.compiler import Compiler
from ptmobile.indexer.names import name_symbols
from ptmobile.indexer.script import script_tables
from ptmobile.indexer.sections import SECTIONS
from ptmobile.indexer.sources import Sources
from ptmobile.indexer.units import section_units, torch_units
from ptmobile.indexer.write import index_files
from ptmobile.mangling import qualified_name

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
    compiler = Compiler(options.clang, sysroots, includes, work)
    sources = Sources(options.pytorch, [options.generated, options.autograd], options.project)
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

    used = {QNNPACK, *(name for name in names.values() if name.startswith("xnn_"))}
    backends = {
        architecture: index_backends(architecture, used, options.xnnpack, options.pytorch, compiler)
        for architecture in ARCHITECTURES
    }
    # `bazel run` says where the checkout is.
    out = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")) / options.out
    for name, text in index_files(index, sections, script, backends).items():
        (out / name).write_text(text, encoding="utf-8")


def main() -> None:
    options = _parse()
    with tempfile.TemporaryDirectory() as scratch:
        _regenerate(options, options.work or Path(scratch))


if __name__ == "__main__":
    sys.exit(run_tool(main))
