"""Ties the operator index to what it was made from, so that a stale one stops the build."""

from __future__ import annotations

import hashlib
import json
import re

from ptmobile.catalog.data import POLICY, PYTORCH, ROOT, read_table
from ptmobile.errors import InputError

FILE = "inputs.json"

_HEADERS = ("index_marks.h", "messages.h", "options.h", "prelude.h", "xnnpack_config.h")
_SCOPES = ("quantized_files", "told_of_xnnpack")
# The flags that can change what the preprocessor keeps.
_FLAG = re.compile(r'"-(?:[DU]|m(?!llvm|omit-)|std=)[^"]*"')


def _inputs() -> dict[str, object]:
    """By file, the part of it that the index depends on. //third_party/pytorch lists them too."""
    pins = json.loads((PYTORCH / "sources.json").read_bytes())
    texts = [*PYTORCH.glob("patches/*.patch"), *(ROOT / "runtime/stubs" / h for h in _HEADERS)]
    texts += (ROOT / "tools/ptmobile/catalog/aten").glob("config.py")
    flags = (ROOT / "third_party/flags.bzl").read_text(encoding="utf-8")
    return {
        **{str(path.relative_to(ROOT)): path.read_text(encoding="utf-8") for path in texts},
        "third_party/flags.bzl": sorted(set(_FLAG.findall(flags))),
        "third_party/pytorch/indexing.toml": read_table(PYTORCH / "indexing.toml"),
        "third_party/pytorch/policy.toml": [POLICY["api"], *(POLICY["scope"][k] for k in _SCOPES)],
        "third_party/pytorch/sources.json": {name: pin["archives"] for name, pin in pins.items()},
        "third_party/pytorch/sources.json, patches": pins["pytorch"]["patches"],
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _digests() -> dict[str, str]:
    return {name: _digest(value) for name, value in sorted(_inputs().items())}


def dump() -> str:
    return json.dumps(_digests(), indent=0) + "\n"


def of_headers() -> str:
    """A digest of the inputs that can change what any file compiles to."""
    return _digest(
        [
            value
            for name, value in sorted(_inputs().items())
            if name.endswith((".h", ".py", ".json")) or re.search(r"\+\+\+ \S+\.h\s", str(value))
        ]
    )


def check() -> None:
    stored, found = json.loads((PYTORCH / "index" / FILE).read_bytes()), _digests()
    if changed := sorted(name for name in stored | found if stored.get(name) != found.get(name)):
        raise InputError(
            "third_party/pytorch/index",
            f"the operator index is stale, since these have changed: {'; '.join(changed)}",
            "run `tools/bazel run //third_party/pytorch/index:update`",
        )
