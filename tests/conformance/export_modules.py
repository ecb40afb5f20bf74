"""Saves modules of PyTorch's test/mobile/model_test, unchanged, as NAME.ptl."""

import argparse
import warnings
from pathlib import Path

from upstream import ModelTest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generator", type=Path, required=True, help="gen_test_model.py")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("names", nargs="+", metavar="NAME")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # The modules call deprecated functions on purpose.
    models = ModelTest(args.generator)
    for name in args.names:
        (args.out / f"{name}.ptl").write_bytes(models.lite(name))


if __name__ == "__main__":
    main()
