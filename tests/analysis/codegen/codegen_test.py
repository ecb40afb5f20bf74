"""Checks the index against PyTorch's own declarations, and the sources generated from both."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import yaml

from ptmobile.catalog.index import KERNEL, load_index, node
from ptmobile.catalog.operators import Catalog
from ptmobile.generate.sources import registration_sources
from ptmobile.needs.collect import names_need
from ptmobile.needs.need import Need
from ptmobile.selection.plan import make_plan
from ptmobile.selection.select import Settings, select

CATALOG, VERSION = map(Path, sys.argv[1:3])
INDEX = load_index()


def dispatch_keys(entry):
    return {key.strip() for keys in entry.get("dispatch", ()) for key in keys.split(",")}


def declared_kernels():
    """Each operator that native_functions.yaml gives a kernel that runs on a CPU, and the key."""
    text = (VERSION.parent / "aten/src/ATen/native/native_functions.yaml").read_text()
    loaded = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    entries = {entry["func"].partition("(")[0]: entry for entry in loaded}
    for name, entry in entries.items():
        delegate = entries.get(entry.get("structured_delegate"), {})
        keys = dispatch_keys(entry) | (dispatch_keys(delegate) & {"CPU"})
        yield from ((f"aten::{name}", key) for key in keys & {"CPU", "QuantizedCPU"})
        if "dispatch" not in entry and "structured_delegate" not in entry:
            yield f"aten::{name}", "CompositeImplicitAutograd"


class CodegenTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.catalog = Catalog.load(CATALOG)

    def registered(self, dispatch):
        need = Need("model", roots=["aten::linear", "aten::relu"], calls=["aten::ones"])
        plan = make_plan(select(INDEX, [need], Settings(dispatch)))
        text = "".join(source.text for source in registration_sources(INDEX, self.catalog, plan))
        self.assertIn("_ops::addmm::call(", text)
        self.assertIn("_ops::ones::call(", text)
        return set(re.findall(r'Define\(m, "(?:aten::)?([\w.]+)\(', text))

    def test_the_index_has_every_declared_kernel(self):
        kernels = set(declared_kernels())
        self.assertGreater(len(kernels), 1500)
        self.assertEqual({k for k in kernels if node(KERNEL, *k) not in INDEX.nodes}, set())

    def test_the_index_agrees_with_the_catalog(self):
        self.assertEqual(
            {
                name: (o.symbol, dict(o.serves or {}))
                for name, o in INDEX.operators.items()
                if o.symbol
            },
            {name: (o.symbol, o.serves) for name, o in self.catalog.operators.items()},
        )

    def test_dynamic_dispatch_registers_the_closure(self):
        self.assertLessEqual({"linear", "relu", "addmm", "ones"}, self.registered("dynamic"))

    def test_static_dispatch_registers_only_what_is_looked_up(self):
        self.assertEqual(self.registered("static"), {"linear", "relu"})

    def test_sources_do_not_depend_on_the_hash_seed(self):
        need = names_need(INDEX, ["aten::conv2d", "aten::stft", "quantized::linear"], "ops")
        with tempfile.TemporaryDirectory() as folder:
            plan = Path(folder, "plan.json")
            plan.write_text(make_plan(select(INDEX, [need], Settings())).dump())
            results = []
            for seed in "12":
                out = Path(folder, seed)
                step = ["register", "--plan", plan, "--catalog", CATALOG, "--out", out]
                command = [sys.executable, "-BPs", "-m", "ptmobile.steps", *step]
                subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
                results.append({file.name: file.read_bytes() for file in out.iterdir()})
        self.assertGreater(len(results[0]), 20)
        self.assertTrue(results[0] == results[1])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
