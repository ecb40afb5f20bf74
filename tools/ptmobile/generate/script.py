"""Writes the table of overloads that the TorchScript compiler chooses among."""

from __future__ import annotations

from ptmobile.catalog.index import Index
from ptmobile.generate.c_text import c_string
from ptmobile.selection.plan import Plan


def declarations(index: Index, plan: Plan) -> str:
    """Every overload of each name that the runtime has any of, or that the compiler uses."""
    held = (*plan.registered, *(name for part in plan.files.values() for name in part.operators))
    names = {*index.script.mentioned, *(name.partition(".")[0] for name in held)}
    schemas = (schema for name in sorted(names) for schema in index.script.schemas.get(name, ()))
    lines = "\n".join(c_string(f"{schema}\n") for schema in schemas)
    return (
        '#include "runtime/jit/operators.h"\n'
        f"static const bool declared = (ptmobile::internal::DeclareOperators(\n{lines}), true);\n"
    )
