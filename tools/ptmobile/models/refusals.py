"""The limits on a model, and the refusals that several formats share."""

from __future__ import annotations

from ptmobile.catalog.data import PYTORCH_RELEASE

# Each is far above real use. None of them counts tensor data.
MAX_RECORD_BYTES = 64 << 20  # one pickle or, together, all source files
MAX_DIRECTORY_BYTES = 16 << 20  # a zip's table of contents
MAX_STEPS = 5_000_000  # instructions in one pickle; fields read from a flatbuffer
MAX_CONTAINERS = 1_000_000  # tuples, lists, dicts and objects in one pickle
MAX_DEPTH = 1_000
MAX_NAMES = 100_000  # distinct operators, classes and methods together
MAX_TYPE_LENGTH = 16_384  # the name of one type or function

EXPORT = "torch.jit.script(model)._save_for_lite_interpreter('model.ptl')"
USE_SUPPORTED_RELEASE = f"Export the model again with {PYTORCH_RELEASE}."


class ModelError(Exception):
    """A cause and its fix; `read_model` adds the file's name."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix


def damaged(detail: str) -> ModelError:
    return ModelError(f"is truncated or damaged: {detail}", "Copy, download or export it again.")


def over_limit(what: str, limit: str) -> ModelError:
    return ModelError(
        f"{what} exceeds the limit of {limit}",
        "Keep bulk data in tensors, which have no limit. If it is there already, the file is "
        "damaged: export it again.",
    )


def other_format(what: str) -> ModelError:
    return ModelError(
        f"is {what}, which PyTorch's lite interpreter does not run",
        f"Export the original PyTorch model with {EXPORT}.",
    )


def checkpoint(what: str) -> ModelError:
    return ModelError(
        f"is {what}: it holds weights, but no code to run",
        f"Load it into its model in Python, then export that with {EXPORT}.",
    )
