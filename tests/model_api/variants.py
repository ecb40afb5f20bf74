"""Saves the prepacked test model again with `forward` alone: as a zip, and as a flatbuffer."""

import sys

import torch

from ptconvert.prepack import prepack

source, single, flatbuffer = sys.argv[1:]
optimized = prepack(source, torch.jit.load(source), ["forward"])
optimized._save_for_lite_interpreter(single)
optimized._save_for_lite_interpreter(flatbuffer, _use_flatbuffer=True)
