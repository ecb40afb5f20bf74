"""Saves a frozen model, whose custom class is in constants.pkl and not in data.pkl."""

import sys

import torch
from torch.utils.mobile_optimizer import optimize_for_mobile

optimize_for_mobile(torch.jit.script(torch.nn.Linear(2, 3).eval())).save(sys.argv[1])
