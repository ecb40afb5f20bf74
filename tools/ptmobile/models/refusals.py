"""The limits on a model, and the refusals that several formats share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ptmobile.catalog.data import PYTORCH_RELEASE
from ptmobile.catalog.names import quoted
from ptmobile.errors import InputError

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
    """A cause and its fix."""


@contextlib.contextmanager
def reported_as(file: str) -> Iterator[None]:
    """Turns a refusal, or a failure to read, into an InputError about the file."""
    try:
        yield
    except ModelError as error:
        raise InputError(file, *error.args) from None
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(file, "does not exist", "Check the path.") from None
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
        raise InputError(file, cause, "Check the path and its permissions.") from None


def damaged(detail: str) -> ModelError:
    return ModelError(f"is truncated or damaged: {detail}", "Copy, download or export it again.")


def over_limit(what: str, limit: str) -> ModelError:
    return ModelError(
        f"{what} exceeds the limit of {limit}",
        "Keep bulk data in tensors, which have no limit. If it is there already, the file is "
        "damaged: export it again.",
    )


def enum_value(name: str) -> ModelError:
    return ModelError(
        f"holds a member of the enum {quoted(name)}, which the lite interpreter cannot load",
        "Use an int or a str in its place, and export the model again.",
    )
