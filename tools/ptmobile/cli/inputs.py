"""Recognises each input by its content, and turns inputs into needs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptmobile import oplists
from ptmobile.binary import read_objects
from ptmobile.catalog.index import Index
from ptmobile.errors import InputError
from ptmobile.models import Kind, ModelInfo, kind_of, read_model
from ptmobile.needs import collect, traces
from ptmobile.needs.need import Need
from ptmobile.needs.scan import scan
from ptmobile.oplists import OpList
from ptmobile.report.carried import contents_of
from ptmobile.report.library import find_library, is_framework, read_library
from ptmobile.selection import checks
from ptmobile.selection.contents import Contents
from ptmobile.selection.extra_edges import add_edges, read_graph
from ptmobile.selection.select import Settings
from ptmobile.selection.training import for_training

INPUT_HELP = "a model, an operator list, or a C++ object file or archive"

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")
_MODEL_SUFFIXES = (".ff", ".pt", ".pth", ".ptl")


@dataclass(frozen=True)
class Input:
    """One file. A selection is both `listed` and a `contents`, and compiled code is neither."""

    path: Path
    model: ModelInfo | None = None
    listed: OpList | None = None
    contents: Contents | None = None

    @property
    def name(self) -> str:
        return str(self.path)


class Gathered(NamedTuple):
    needs: list[Need]
    notes: list[str]  # on what was accepted, but looks like a mistake


def read_input(path: Path) -> Input:
    kind = Kind.APP if is_framework(path) else kind_of(path)
    if kind in (Kind.COMPILED, Kind.APP):
        library = read_library(path) if kind is Kind.APP else find_library(path)
        return Input(path, contents=library.contents if library else None)
    if kind in (Kind.TEXT, Kind.OPERATOR_LIST) and (listed := _read_text(path, kind)):
        return Input(path, listed=listed, contents=contents_of(listed, str(path)))
    # The model reader says what any other file is.
    return Input(path, model=read_model(path))


def _read_text(path: Path, kind: Kind) -> OpList | None:
    """Where it is no list, its name says what it was meant to be. None is for a model."""
    try:
        return oplists.read_op_list(path)
    except InputError:
        if path.suffix in _SOURCE_SUFFIXES:
            fix = "compile it, and name the object file or its archive"
            raise InputError(str(path), "is C or C++ source, which is not scanned", fix) from None
        if path.suffix in _MODEL_SUFFIXES and kind is Kind.TEXT:
            return None
        raise


def refuse_to_overwrite(out: Path | None, inputs: Iterable[Input]) -> None:
    """Only an operator list can be made again from what is written."""
    for item in inputs if out and out.is_file() else ():
        if out and not item.listed and item.path.samefile(out):
            raise InputError(str(out), "is both an input and the output", "give -o another file")


def needs_of(index: Index, item: Input) -> list[Need]:
    if item.model:
        return [collect.model_need(index, item.model, item.name)]
    if item.listed:
        return [collect.list_need(index, item.listed, item.name)]
    if item.contents:
        fix = "name its models or its selection; to test a model against it, use `pt diff`"
        raise InputError(item.name, "is a runtime, and not something that needs one", fix)
    return list(scan(index.extended(), read_objects(item.path), item.name))


def add_trace_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trace",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="narrow a model to what this trace ran",
    )
    parser.add_argument("--all-dtypes", action="store_true", help="as all_dtypes = True")
    parser.add_argument(
        "--only-traced-paths", action="store_true", help="as only_traced_paths = True"
    )


def add_selection_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--op", action="append", default=[], metavar="OPERATOR", help="add a root operator"
    )
    add_trace_options(parser)
    parser.add_argument(
        "--graph",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add the edges of a dependency graph in PyTorch's YAML form",
    )
    parser.add_argument("--training", action="store_true", help="as training = True")
    parser.add_argument("--dispatch", choices=("dynamic", "static"), default="dynamic")
    parser.add_argument("--no-xnnpack", action="store_true", help="as --config=no_xnnpack")
    parser.add_argument("--no-qnnpack", action="store_true", help="as --config=no_qnnpack")


def settings_from(options: Namespace) -> Settings:
    return Settings(options.dispatch, not options.no_xnnpack, not options.no_qnnpack)


def traced_needs(index: Index, inputs: Sequence[Input], options: Namespace) -> Gathered:
    """The needs of the inputs, with models narrowed by the options of `add_trace_options`."""
    models = [need for item in inputs if item.model for need in needs_of(index, item)]
    files = [traces.TraceFile(str(path), traces.read_trace(path)) for path in options.trace]
    how = traces.Narrowing(options.all_dtypes, options.only_traced_paths)
    needs = traces.registry_needs(index, models, files, how)
    # A model leads its trace, so that reasons name the model.
    names = {model.source for model in models}
    needs.sort(key=lambda need: need.source not in names)
    needs += (need for item in inputs if not item.model for need in needs_of(index, item))
    return Gathered(needs, list(traces.notes(models, files)))


def selection_needs(index: Index, inputs: Sequence[Input], options: Namespace) -> Gathered:
    """All that the inputs and the options of `add_selection_options` ask for, checked."""
    if not (inputs or options.op or options.trace):
        raise InputError("pt", "there is nothing to select for", f"name {INPUT_HELP}, or use --op")
    settings = settings_from(options)
    needs, notes = traced_needs(index, inputs, options)
    if options.op:
        needs.append(collect.names_need(index, options.op, "--op"))
    if options.training:
        needs = list(map(for_training, needs))
    graphs = {str(path): read_graph(index, path, str(path)) for path in options.graph}
    needs = add_edges(index, needs, graphs, settings)
    checks.check_needs(index, needs, settings, final=False)
    notes += (note for need in needs for note in checks.misspellings(index, need))
    return Gathered(needs, notes)
