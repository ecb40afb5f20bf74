"""Gives each symbol a node name that is the same on every platform."""

from __future__ import annotations

import hashlib
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ptmobile.binary.mangling import entry_point, qualified_name
from ptmobile.catalog import index
from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.operators import Catalog
from ptmobile.generate.autograd import wrapper_function
from ptmobile.generate.kernels import kernel_function

_INTEGER = re.compile(r"\b(unsigned )?(long long|long|int)\b")
_LITERAL_SUFFIX = re.compile(r"\b(\d+)[ul]+\b")
_STUB = re.compile(r"((?:cpublas::)?\w+)_DECLARE_DISPATCH_type>::DEFAULT$")
_QNNPACK = re.compile(r"pytorch_q|pytorch_pack|qnnpack::")


def name_symbols(
    symbols: Iterable[str], catalog: Catalog, derivatives: Derivatives, cxxfilt: Path
) -> dict[str, str]:
    """Overloads are told apart by a digest of their parameters, with integer widths left out."""
    ordered = sorted(set(symbols))
    demangled = subprocess.run(
        [cxxfilt], input="\n".join(ordered), capture_output=True, text=True, check=True
    ).stdout.splitlines()
    entry_points = {o.symbol: name for name, o in catalog.operators.items()}
    kernels = {
        kernel_function(catalog, name, key): index.node(index.KERNEL, name, key)
        for name, operator in catalog.operators.items()
        for key in operator.kernels
    }
    for name, wrappers in derivatives.wrappers.items():
        for key, wrapper in wrappers.items():
            parts = (
                (index.DERIVATIVE, name) if wrapper.differentiates else (index.KERNEL, name, key)
            )
            kernels[wrapper_function(derivatives, name, key)] = index.node(*parts)

    names = {}
    overloads: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for symbol, text in zip(ordered, demangled, strict=True):
        name = qualified_name(symbol)
        if stub := _STUB.search(text):
            names[symbol] = index.node(index.STUB, stub[1])
        elif struct := entry_point(name):
            names[symbol] = index.node(index.CALL, entry_points[struct])
        elif name in kernels:
            names[symbol] = kernels[name]
        elif _QNNPACK.match(name):
            names[symbol] = index.QNNPACK
        else:
            signature = _LITERAL_SUFFIX.sub(r"\1", _INTEGER.sub("int", text))
            overloads[name][signature].append(symbol)
    for name, signatures in overloads.items():
        for signature, spellings in signatures.items():
            digest = hashlib.sha256(signature.encode()).hexdigest()[:5]
            names |= dict.fromkeys(spellings, f"{name}#{digest}" if len(signatures) > 1 else name)
    return names
