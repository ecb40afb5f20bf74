"""Prints the chain from a model or a C++ file to an operator.

Give it the inputs of `pt select`, or else one selection or library. A name without an overload
stands for all its overloads.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, load_index, node, split_node
from ptmobile.cli import inputs
from ptmobile.cli.output import EXIT_NO, as_json, as_text, write
from ptmobile.needs import collect
from ptmobile.oplists import OpList
from ptmobile.report.carried import callers, held_nodes, scope_of
from ptmobile.selection.closure import ROOT, Walk
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import select

_OPERATOR_KINDS = (ROOT, kinds.LOOKUP, kinds.CALL)
_WORDS = {
    kinds.OPERATOR: "registration of",
    kinds.PRIM: "interpreter's",
    kinds.STUB: "CPU kernel of",
    kinds.INITIALISER: "initialisers of",
}

Chain = Sequence[str]  # a source, then nodes


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("operator", metavar="OPERATOR")
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT", help=inputs.INPUT_HELP)
    parser.add_argument("-v", "--verbose", action="store_true", help="show every C++ step")
    inputs.add_selection_options(parser)


def run(options: Namespace) -> int:
    index = load_index()
    collect.names_need(index, [options.operator], "OPERATOR")  # Refuses a misspelt name.
    found: list[dict[str, Any]] = [
        {"operator": name, "source": chain[0], "steps": _steps(index, chain[1:], options.verbose)}
        for name, chain in _chains(index, options)
    ]
    if options.json:
        write(as_json({"operator": options.operator, "selected": bool(found), "chains": found}))
    elif found:
        write("\n".join(as_text(_lines(item["source"], item["steps"])) for item in found))
    else:
        write(as_text([f"{options.operator} is not selected."]))
    return 0 if found else EXIT_NO


def _chains(index: Index, options: Namespace) -> Iterator[tuple[str, Chain]]:
    def matching(names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if options.operator in (name, name.partition(".")[0]))

    items = list(map(inputs.read_input, options.inputs))
    alone = len(items) == 1 and not (options.op or options.trace or options.graph)
    if not (alone and (contents := items[0].contents)):
        needs = inputs.selection_needs(index, items, options).needs
        selection = select(index, needs, inputs.settings_from(options))
        for name in matching(selection.operators):
            yield name, selection.chain(name) or ()
    elif listed := items[0].listed:
        for name in matching(listed.operators):
            yield name, _from_notes(index, listed, contents, name)
    else:
        walk = held_nodes(index, contents)
        for name in matching((*contents.roots, *contents.operators)):
            yield name, walk.chain(node(ROOT if name in contents.roots else kinds.CALL, name))


def _from_notes(index: Index, listed: OpList, contents: Contents, operator: str) -> Chain:
    """The notes name operators only, so the index fills in the C++ between them."""
    source, *operators = callers(listed, operator)
    chain = [source, node(ROOT, operators[0])]
    for caller, callee in pairwise(operators):
        walk = Walk(index, scope_of(contents), {callee}).visit([(node(ROOT, caller), source)])
        target = node(kinds.CALL, callee)
        chain += walk.chain(target)[2:] if target in walk else [target]
    return chain


def _steps(index: Index, nodes: Chain, verbose: bool) -> list[dict[str, str]]:
    steps: list[dict[str, str]] = []
    for name in nodes:
        kind, rest = split_node(name)
        if kind in _OPERATOR_KINDS:
            step = {"kind": "operator", "name": rest}
        elif verbose or not steps:
            text = f"{_WORDS.get(kind, kind)} {rest}".strip().partition("#")[0]
            files = {definition.file for definition in index.nodes.get(name, ())}
            step = {"kind": "code", "name": text}
            step["file"] = ", ".join(sorted(files - {kinds.GENERATED}))
        else:
            continue
        if step not in steps[-1:]:
            steps.append(step)
    return steps


def _lines(source: str, steps: Iterable[dict[str, str]]) -> Iterator[str]:
    yield source
    for step in steps:
        if step["kind"] == "operator":
            yield f"  -> {step['name']}"
        else:
            yield f"       {step['name']}" + (f"  ({step['file']})" if step["file"] else "")
