"""Trains with the example's program and with eager PyTorch: SOURCE PROGRAM MODEL BATCHES."""

import os
import re
import runpy
import subprocess
import sys
import unittest
from pathlib import Path

import torch

SOURCE, PROGRAM, MODEL, BATCHES = sys.argv[1:5]
FOLDER = Path(os.environ["TEST_TMPDIR"])
WITHIN = {"rtol": 0, "atol": 1e-4}


def train_on_runtime(*files):
    command = [PROGRAM, MODEL, BATCHES, *files]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


def train_eagerly(model, inputs, labels):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    losses = []
    for batch in zip(inputs, labels, strict=True):
        optimizer.zero_grad()
        loss = model(*batch)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


class TrainTest(unittest.TestCase):
    def test_losses_and_weights_match_eager_pytorch_and_load_there(self):
        model, inputs, labels = runpy.run_path(SOURCE)["make"]()
        untrained = {name: tensor.clone() for name, tensor in model.named_parameters()}
        losses = train_on_runtime(FOLDER / "first")
        self.assertEqual(len(losses), 20)
        torch.testing.assert_close(losses, train_eagerly(model, inputs, labels), **WITHIN)
        self.assertLess(losses[-1], losses[0])

        saved = torch.load(FOLDER / "first", weights_only=False)
        torch.testing.assert_close(saved, dict(model.state_dict()), **WITHIN)
        for name, before in untrained.items():
            self.assertGreater((saved[name] - before).abs().max(), 10 * WITHIN["atol"], name)

        # Desktop PyTorch and the runtime both carry on from the saved file.
        model.load_state_dict(saved)
        losses = train_on_runtime(FOLDER / "second", FOLDER / "first")
        torch.testing.assert_close(losses[:5], train_eagerly(model, inputs, labels)[:5], **WITHIN)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
