"""Writes NAME.json for each stored model, with what the torch package's interpreter returns."""

import argparse
from pathlib import Path

import torch

from cases import CaseWriter
from upstream import lite_bytes
from values import run_lite

# An old `div` rounds the quotient of integers, and not that of floats.
INTEGERS = (torch.tensor([7, -7, 9]), torch.tensor([2, 2, -4]))
FLOATS = (torch.tensor([7.0, -7.0, 0.5]), torch.tensor([2.0, 2.0, -4.0]))
STEPS = torch.zeros(100)

# The calls for the models whose names start with each key. The first key that fits counts.
CALLS = {
    "div_scalar_scalar": [(20.0, 10, 3.0, 4)],
    "div_scalar_inplace_float": [(FLOATS[0], 2.0)],
    "div_scalar_float": [(FLOATS[0], 2.0), (INTEGERS[0], 2.0)],
    "div_scalar_reciprocal_float": [(FLOATS[0], 2.0), (INTEGERS[0], 2.0)],
    "div_scalar": [(FLOATS[0], 2), (INTEGERS[0], 2)],
    "div_tensor_out": [(*FLOATS, torch.zeros(3)), (*INTEGERS, torch.zeros(3, dtype=torch.long))],
    "div_tensor": [FLOATS, INTEGERS],
    "gelu": [FLOATS[:1]],
    "light_model": [()],
    "linspace_out": [(-1, 2.5, STEPS)],
    "linspace": [(-1, 2.5)],
    "logspace_out": [(-1, 2.5, STEPS)],
    "logspace": [(-1, 2.5)],
    "random": [(torch.zeros(20000),)],
    "script_module": [(3,)],
    "sequence": [FLOATS[:1]],
    "to_be_profiled_module": [FLOATS],
}


def _cases(name, model, args):
    result = run_lite(model, args=args)
    if not name.startswith("random"):
        return [{"args": args, "expected": result}]
    # Nothing seeds these, so all that is known is that they draw evenly from 0 to 9. One case
    # checks the range, and the other is held to the `max_error` in BUILD.bazel.
    middle = {"args": args, "expected": torch.full_like(result, 4.5)}
    return [middle | {"rtol": 0, "atol": 4.5}, middle]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--save-again", action="append", default=[], help="writes NAME.ptl")
    parser.add_argument("models", nargs="+", metavar="NAME=FILE")
    args = parser.parse_args()
    writer = CaseWriter(args.out, "stored_arrays")
    for name, _, path in (pair.partition("=") for pair in args.models):
        calls = next(calls for start, calls in CALLS.items() if name.startswith(start))
        model = Path(path).read_bytes()
        if name in args.save_again:
            model = lite_bytes(torch.jit.load(path))
            (args.out / f"{name}.ptl").write_bytes(model)
        writer.write(name, [case for call in calls for case in _cases(name, model, call)])


if __name__ == "__main__":
    main()
