"""The binding's library exports its JNI functions, and the packer refuses one that needs others."""

import contextlib
import io
import sys
import tempfile
import unittest
from pathlib import Path

from ptandroid import archive
from ptmobile.binary import read_objects

LIBRARY = sys.argv[1]


class ExportsTest(unittest.TestCase):
    def test_only_jni_symbols_are_exported(self):
        (library,) = read_objects(Path(LIBRARY))
        names = [symbol.name for symbol in library.symbols() if symbol.defined]
        self.assertIn("Java_org_pytorch_NativePeer_call", names)
        self.assertEqual([name for name in names if not name.startswith("Java_org_pytorch_")], [])

    def test_a_library_that_needs_what_android_lacks_is_not_packed(self):
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.redirect_stderr(io.StringIO()) as log,
        ):
            out = Path(folder) / "out.aar"
            files = [f"--classes={LIBRARY}", f"--keep-rules={LIBRARY}", f"--out={out}"]
            code = archive.main([*files, "--min-sdk=21", "--library", "x86_64", LIBRARY])
            self.assertEqual((code, out.exists()), (2, False))
        self.assertRegex(log.getvalue(), r"jni/x86_64/libpytorch_jni_lite.so: needs .*libc\.so\.6")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
