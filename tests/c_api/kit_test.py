"""What a kit holds. tests/e2e/test_pt_build.py builds programs against one."""

import sys
import unittest
from pathlib import Path

KIT, LIBRARY, *NOTICES = map(Path, sys.argv[1:])
FILES = {str(x.relative_to(KIT)): x.read_bytes() for x in KIT.rglob("*") if x.is_file()}


class KitTest(unittest.TestCase):
    def test_it_holds_the_library_and_only_the_headers_of_its_api(self):
        self.assertEqual(
            sorted(path for path in FILES if not path.startswith("notices/")),
            [
                "include/ptmobile.h",
                "include/ptmobile.hpp",
                "lib/cmake/ptmobile/ptmobileConfig.cmake",
                "lib/cmake/ptmobile/ptmobileConfigVersion.cmake",
                "lib/libruntime.so",
                "lib/pkgconfig/ptmobile.pc",
                "models/values.ptl",
                "selection.yaml",
            ],
        )
        self.assertEqual(FILES["lib/libruntime.so"], LIBRARY.read_bytes())
        self.assertIn(b"prepacked::conv2d_clamp_run", FILES["selection.yaml"])

    def test_its_notices_are_those_of_the_library(self):
        group = {f"notices/{str(x).partition('_notices/')[2]}": x.read_bytes() for x in NOTICES}
        self.assertEqual({x: FILES[x] for x in FILES if x.startswith("notices/")}, group)
        self.assertLessEqual({"notices/pytorch/LICENSE", "notices/xnnpack/LICENSE"}, group.keys())

    def test_the_notices_in_comments_come_whole_and_without_code(self):
        text = FILES["notices/pytorch/CREDITS"].decode()
        holders = ["Makoto Matsumoto", "Indiana University", "Steven Moshier", "John Maddock"]
        holders += ["Massachusetts Institute of Technology", "Robert Kern", "TensorFlow Authors"]
        for holder in holders:
            self.assertIn(holder, text)
        self.assertRegex(text, r"Indiana University[^=]*SUCH\s+DAMAGE")
        self.assertNotRegex(text, r"(?m)^(#include|template|namespace)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
