"""Writes the models that the build benchmark adds: a second network, and new weights."""

import argparse

import torch
import torchvision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", required=True, help="the TorchScript model to change")
    parser.add_argument("--new-weights", required=True, help="gets it, with other weights")
    parser.add_argument("--mnasnet", required=True, help="gets MnasNet, with seeded weights")
    args = parser.parse_args()
    torch.manual_seed(0)

    model = torch.jit.load(args.original)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.mul_(1 + 0.01 * torch.randn_like(parameter))
    model.save(args.new_weights)

    mnasnet = torchvision.models.mnasnet1_0().eval()
    torch.jit.trace(mnasnet, torch.randn(1, 3, 224, 224), check_trace=False).save(args.mnasnet)


if __name__ == "__main__":
    main()
