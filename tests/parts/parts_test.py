"""runtime/parts.toml leads to all that our compiled C++ calls. The arguments are archives."""

import sys
import unittest
from pathlib import Path
from types import SimpleNamespace

from ptmobile.binary import Symbol, qualified_name, read_objects
from ptmobile.catalog.data import ROOT
from ptmobile.catalog.index import CALL, JIT, PART, TRAINING, load_index, node
from ptmobile.catalog.parts import CORE, load_parts
from ptmobile.generate.stubs import stub_name
from ptmobile.needs.scan import scan
from ptmobile.selection.closure import Scope, Walk

PARTS = load_parts()
FILES = {stub_name(file).removesuffix(".cpp"): file for file in PARTS}
ARCHIVES = {Path(path).name: list(read_objects(Path(path))) for path in sys.argv[1:]}
OBJECTS = [
    (FILES[item.name.partition(".")[0]], item)
    for items in ARCHIVES.values()
    for item in items
    if item.name.startswith("runtime_")
]
# Every runtime links all of the core.
IN_CORE = {
    qualified_name(symbol.name)
    for item in ARCHIVES["libpytorch_core.lo"]
    for symbol in item.symbols()
    if symbol.defined and not symbol.weak
}
OWNERS = {
    s.name: file for file, item in OBJECTS for s in item.symbols() if s.defined and not s.weak
}


def reached_from(file):
    """The nodes that come with the file. What an operator calls may be narrowed by a trace."""
    index = load_index().extended({PARTS[file].always} & {JIT, TRAINING})
    starts = [(name, file) for name in (node(PART, file), *index.base)]
    walk = Walk(index, Scope(quantized=False), ran=()).visit(starts)
    return {*walk, *(call for _, definition in walk.definitions for call in definition.calls)}


def lines_to_add(file, item):
    reached = {name.partition("#")[0] for name in reached_from(file)}
    undefined = {symbol.name for symbol in item.symbols() if not symbol.defined}
    calls = {name for name in undefined if name.startswith("xnn_")}
    for need in scan(load_index().extended(), [item], file):
        calls |= {node(CALL, operator) for operator in need.calls}
        calls |= {name for name in need.symbols if name not in IN_CORE}
    others = {OWNERS[name] for name in undefined & OWNERS.keys()}
    uses = {name.removeprefix("runtime/") for name in others if node(PART, name) not in reached}
    for key, names in {"calls": calls - reached, "uses": uses}.items():
        if names:
            listed = ", ".join(f'"{name}"' for name in sorted(names))
            yield f'["{file.removeprefix("runtime/")}"] {key} += [{listed}]'


class PartsTest(unittest.TestCase):
    def test_each_entry_leads_to_all_that_its_file_calls(self):
        lines = sorted({line for file, item in OBJECTS for line in lines_to_add(file, item)})
        self.assertFalse(lines, "\nAdd these to runtime/parts.toml:\n" + "\n".join(lines))

    def test_the_archives_hold_every_file_of_the_core(self):
        core = {file for file, part in PARTS.items() if part.always == CORE}
        self.assertLessEqual(core, {file for file, _ in OBJECTS})

    def test_each_file_has_an_entry(self):
        found = {str(file.relative_to(ROOT)) for file in (ROOT / "runtime").rglob("*.cc")}
        lines = [f'["{file.removeprefix("runtime/")}"]' for file in sorted(found - PARTS.keys())]
        self.assertFalse(lines, "\nAdd these to runtime/parts.toml:\n" + "\n".join(lines))
        self.assertEqual(found, PARTS.keys())

    def test_a_call_that_no_entry_leads_to_is_named(self):
        names = ["_ZN2at4_ops6cumsum4callE", "_ZN2at6native5stackE", "xnn_create_floor_nc_f32"]
        symbols = [Symbol(name, False, False, True, False) for name in names]
        item = SimpleNamespace(name="hooks.o", symbols=lambda: symbols)
        wanted = '"at::native::stack", "call aten::cumsum", "xnn_create_floor_nc_f32"'
        self.assertEqual(
            list(lines_to_add("runtime/internal/hooks.cc", item)),
            [f'["internal/hooks.cc"] calls += [{wanted}]'],
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
