"""Runs the example as a user does."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

PREDICT, PHOTO, EAGER_LOGITS = map(os.path.abspath, sys.argv[1:])


class PredictTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def predict(self, *args, code=0):
        environment = {**os.environ, "BUILD_WORKING_DIRECTORY": str(self.folder)}
        result = subprocess.run([PREDICT, *args], env=environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, code, result.stderr)
        return result

    def model_input(self, photo):
        self.predict(photo, "--input-out", "input.npy")
        return np.load(self.folder / "input.npy")

    def test_default_photo_matches_eager_pytorch(self):
        lines = self.predict("--logits=logits.npy").stdout.splitlines()
        self.assertRegex(lines[0], r"%  espresso$")
        self.assertEqual(sum("%" in line for line in lines), 5)
        self.assertRegex(lines[-1], r"^latency: [\d.]+ ms")
        got, want = np.load(self.folder / "logits.npy"), np.load(EAGER_LOGITS)
        self.assertEqual(got.shape, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-3 * np.abs(want).max())

    def test_jpeg_is_turned_upright(self):
        for orientation in range(1, 9):
            exif = Image.Exif()
            exif.endian = "<>"[orientation % 2]
            exif[ExifTags.Base.Orientation] = orientation
            with Image.open(PHOTO) as photo:
                photo.save(self.folder / "turned.jpg", exif=exif)
            with Image.open(self.folder / "turned.jpg") as turned:
                ImageOps.exif_transpose(turned).save(self.folder / "upright.png")
            got, want = self.model_input("turned.jpg"), self.model_input("upright.png")
            np.testing.assert_allclose(got, want, atol=0.1)  # JPEG decoders round differently.

    def test_any_shape_of_photo(self):
        for size in ((1, 1), (1, 9000), (3000, 2000)):
            Image.new("L", size, 255).save(self.folder / "white.png")
            red = self.model_input("white.png")[0, 0]
            np.testing.assert_allclose(red, (1 - 0.485) / 0.229, atol=1e-4)

    def test_bad_input(self):
        (self.folder / "notes.txt").write_text("not a photo")
        (self.folder / "cut.png").write_bytes(Path(PHOTO).read_bytes()[:3000])
        for args, phrase in (
            (["absent.jpg"], "absent.jpg: No such file"),
            (["notes.txt"], "notes.txt: cannot decode it"),
            (["cut.png"], "cut.png: cannot decode it"),
            (["."], "Is a directory"),
            (["a.jpg", "b.jpg"], "one photo"),
            (["--top"], "unknown option --top"),
            (["--logits"], "needs a file name"),
            (["--logits=absent/logits.npy"], "cannot write it"),
        ):
            with self.subTest(args):
                result = self.predict(*args, code=2)
                self.assertIn(phrase, result.stderr)
                self.assertEqual(result.stdout, "")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
