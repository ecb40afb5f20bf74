"""Lists the root operators of models.

The text is an operator list. It also takes torch.jit.save archives, operator lists, C++ object
files and libraries.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ptmobile.catalog.index import Index, load_index
from ptmobile.cli.inputs import Input, needs_of, read_input
from ptmobile.cli.output import as_json, as_text, write
from ptmobile.errors import InputError
from ptmobile.selection import checks
from ptmobile.selection.select import Settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="MODEL")


def run(options: Namespace) -> None:
    index = load_index()
    inputs = [_describe(index, read_input(path)) for path in options.inputs]
    operators = sorted({name for item in inputs for name in item["operators"]})
    if options.json:
        write(as_json({"operators": operators, "inputs": inputs}))
        return
    write(as_text(f"- {name}" for name in operators))
    for item in inputs:
        if problem := item.get("problem"):
            lines = [f"note: {item['file']}: {problem['cause']}", f"  Fix: {problem['fix']}"]
            sys.stderr.write(as_text(lines))


def _describe(index: Index, item: Input) -> dict[str, Any]:
    result: dict[str, Any] = {"file": item.name}
    if model := item.model:
        result |= {
            "format": model.format,
            "bytecode_version": model.bytecode_version,
            "methods": model.methods,
            "operators": sorted(model.operators),
            "classes": sorted(model.classes),
            "dtypes": sorted(model.dtypes),
        }
        # What the runtime would refuse can still be listed.
        try:
            checks.check_format(needs_of(index, item)[0], Settings())
        except InputError as error:
            result["problem"] = {"cause": error.cause, "fix": error.fix}
        return result
    if contents := item.contents:
        form = "selection" if item.listed else "library"
        return result | {"format": form, "operators": contents.roots, "classes": contents.classes}
    needs = needs_of(index, item)
    if item.listed:
        names = {name for name, entry in item.listed.operators.items() if entry.is_root_operator}
        names.update(index.operators if item.listed.include_all_operators else ())
    else:
        names = {name for need in needs for name in (*need.calls, *need.optional)}
    return result | {
        "format": "list" if item.listed else "compiled",
        "operators": sorted(names),
        "classes": sorted({name for need in needs for name in need.classes}),
    }
