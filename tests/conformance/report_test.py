"""docs/conformance.md counts what is tested, and gives the reason for every other model."""

import argparse
import json
import re
import sys
import unittest
from pathlib import Path

from ptmobile.catalog.index import load_index
from ptmobile.errors import InputError
from ptmobile.models import read_model
from ptmobile.needs.collect import model_need

DELEGATE = "was lowered to the 'backend_with_compiler_demo' delegate"
REFUSED = {
    "delegate_test.ptl": DELEGATE,
    "delegated_submodule_with_debug_info.ptl": DELEGATE,
    "script_module_v5.ptl": "the record 'constants/constants/0' is missing",
    "test_backend_for_profiling.ptl": DELEGATE,
    "test_versioned_linspace_out_v7.ptl": "an old aten::linspace.out with default arguments",
    "test_versioned_linspace_v7.ptl": "an old aten::linspace with default arguments",
    "test_versioned_logspace_out_v8.ptl": "an old aten::logspace.out with default arguments",
    "test_versioned_logspace_v8.ptl": "an old aten::logspace with default arguments",
}
CANNOT_BE_SAVED = ["mobilenet_v2_vulkan"]


class ReportTest(unittest.TestCase):
    def setUp(self):
        self.page = " ".join(ARGS.page.read_text().split())
        self.files = {path.name: path for path in ARGS.files}

    def test_every_module_is_run_or_explained(self):
        listed = re.findall(
            r'^    "(\w+)": \w+Module\(\)', ARGS.generator.read_text(), re.MULTILINE
        )
        self.assertCountEqual(listed, ARGS.modules + CANNOT_BE_SAVED)

    def test_every_file_is_run_or_refused(self):
        self.assertCountEqual(self.files, [Path(name).name for name in ARGS.stored] + [*REFUSED])

    def test_a_refusal_gives_its_cause(self):
        for name, cause in REFUSED.items():
            with self.subTest(name), self.assertRaisesRegex(InputError, re.escape(cause)):
                model_need(load_index(), read_model(self.files[name]), name)

    def test_the_page_names_each_model_that_cannot_run(self):
        for name in [*REFUSED, *CANNOT_BE_SAVED]:
            self.assertIn(f"`{name}`", self.page)

    def test_the_page_counts_the_models(self):
        modules = len(ARGS.modules), len(ARGS.modules) + len(CANNOT_BE_SAVED)
        files = len(ARGS.stored), len(self.files)
        self.assertIn(f"{modules[0] + files[0]} of PyTorch's {modules[1] + files[1]} ", self.page)
        for passing, total in (modules, files, (len(ARGS.old), len(ARGS.old))):
            self.assertIn(f"| {passing} of {total} |", self.page)

    def test_the_page_counts_the_values(self):
        summary = json.loads(ARGS.summary.read_text())
        self.assertIn(f"{summary['eager']} tensors", self.page)
        self.assertIn(f"{summary['scripted']} other values", self.page)
        for call in summary["invalid"]:
            self.assertIn(f"`{call}`", self.page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--page", "--generator", "--summary"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--files", type=Path, nargs="+", help="all of PyTorch's stored models")
    for option in ("--modules", "--stored", "--old"):
        parser.add_argument(option, nargs="+", help="those that have a test")
    ARGS = parser.parse_args()
    unittest.main(argv=sys.argv[:1])
