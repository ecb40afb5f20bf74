"""Writes docs/rules.md. Starlark parses as Python, so this needs no Bazel."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[2]
PAGE = PROJECT / "docs/rules.md"
COMMAND = "python3 tools/dev/reference.py"

_EMPTY = {"bool": "False", "label_list": "[]", "string_list": "[]", "label": "None"}


class Attribute(NamedTuple):
    name: str
    default: str | None  # None if it is required
    text: str


def render() -> str:
    lines = [
        "# Rules",
        "",
        f"<!-- Generated from the rules' docstrings. Update with: {COMMAND} -->",
        "",
        "Load them from `@rules_pytorch_mobile//rules:defs.bzl`.",
    ]
    for name, text, attributes in sorted(_rules()):
        lines += ["", f"## {name}", "", text.strip(), "", "| Attribute | Default | Meaning |"]
        lines.append("|---|---|---|")
        for attribute in attributes:
            default = "required" if attribute.default is None else f"`{attribute.default}`"
            meaning = " ".join(attribute.text.split())
            lines.append(f"| `{attribute.name}` | {default} | {meaning[0].upper()}{meaning[1:]} |")
    return "\n".join(lines) + "\n"


def _rules() -> Iterator[tuple[str, str, list[Attribute]]]:
    public = (PROJECT / "rules/defs.bzl").read_text(encoding="utf-8")
    for file, name in re.findall(r'load\("//(\S+)",.* \w+ = "(\w+)"\)', public):
        for statement in ast.parse((PROJECT / file.replace(":", "/")).read_bytes()).body:
            match statement:
                case ast.FunctionDef() if statement.name == name:
                    yield name, *_macro(statement)
                case ast.Assign([ast.Name(target)], ast.Call() as call) if target == name:
                    yield name, *_rule(call)


def _macro(function: ast.FunctionDef) -> tuple[str, list[Attribute]]:
    text, _, arguments = (ast.get_docstring(function) or "").partition("\nArgs:")
    texts = dict(re.findall(r"\n  \**(\w+): (.*(?:\n    .*)*)", arguments))
    names = [argument.arg for argument in function.args.args]
    defaults: list[str | None] = [None] * (len(names) - len(function.args.defaults))
    defaults += [ast.unparse(value).replace("'", '"') for value in function.args.defaults]
    pairs = zip(names, defaults, strict=True)
    return text, [Attribute(name, value, texts[name]) for name, value in pairs if name != "name"]


def _rule(call: ast.Call) -> tuple[str, list[Attribute]]:
    fields = {keyword.arg: keyword.value for keyword in call.keywords}
    own = next(node for node in ast.walk(fields["attrs"]) if isinstance(node, ast.Dict))
    attributes = []
    for key, value in zip(own.keys, own.values, strict=True):
        match key, value:
            case ast.Constant(str(name)), ast.Call(ast.Attribute(attr=kind), keywords=keywords):
                if not name.startswith("_"):
                    attributes.append(_attribute(name, kind, keywords))
    return ast.literal_eval(fields["doc"]), attributes


def _attribute(name: str, kind: str, keywords: list[ast.keyword]) -> Attribute:
    options = {keyword.arg: keyword.value for keyword in keywords}
    text = ast.literal_eval(options["doc"])
    if "mandatory" in options:
        return Attribute(name, None, text)
    default = ast.unparse(options["default"]) if "default" in options else _EMPTY[kind]
    return Attribute(name, default, text)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
