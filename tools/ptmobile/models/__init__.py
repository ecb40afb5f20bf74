"""Reads what a saved model needs from the runtime, without PyTorch and without running it."""

from ptmobile.models.info import ModelInfo
from ptmobile.models.reader import read_model

__all__ = ["ModelInfo", "read_model"]
