"""Loads two copies of a library that exports the API. The argument is that library."""

import shutil
import subprocess
import sys
import tempfile
import unittest

LIBRARY = sys.argv.pop(1)
LOAD = "import ctypes, sys; [ctypes.CDLL(p, getattr(ctypes, sys.argv[1])) for p in sys.argv[2:]]"


class OneApiTest(unittest.TestCase):
    def load(self, mode, *names):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        copies = [shutil.copy(LIBRARY, f"{folder}/{name}") for name in names]
        command = [sys.executable, "-c", LOAD, mode, *copies]
        return subprocess.run(command, capture_output=True, text=True)

    def test_two_in_one_program_stop_it(self):
        result = self.load("RTLD_GLOBAL", "liba.so", "libb.so")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "liba.so and .*libb.so both export the PyTorch API")

    def test_one_is_fine(self):
        self.assertEqual(self.load("RTLD_GLOBAL", "liba.so").returncode, 0)

    def test_plugins_that_cannot_see_each_other_are_fine(self):
        self.assertEqual(self.load("RTLD_LOCAL", "liba.so", "libb.so").returncode, 0)


unittest.main()
