"""Saves a photo as MobileNetV2's input: MODEL_PY PHOTO OUT."""

import runpy
import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    source, photo, out = sys.argv[1:]
    np.save(out, runpy.run_path(source)["load_photo"](Path(photo)).numpy())
