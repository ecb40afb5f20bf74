"""Reads the interpreter's tables, whose entries are tied together by name and not by code."""

from __future__ import annotations

import re
from typing import Any

from dev.indexer.sources import Sources
from ptmobile.catalog.index import FALLBACKS, Upgrader, split_node

PROMOTED = "torch/csrc/jit/mobile/promoted_prim_ops.cpp"


def promoted_operators(sources: Sources) -> dict[str, str]:
    """The operators that the interpreter always has, and the function behind each."""
    text = re.sub(r"//.*", "", sources.text(PROMOTED))
    pairs = re.findall(r'prim_op_fn_register\(\s*"([^"]+)",\s*(\w+)\)', text)
    return {name: f"torch::jit::{function}" for name, function in pairs}


def upgraders(sources: Sources) -> dict[str, list[Upgrader]]:
    text = sources.text("torch/csrc/jit/mobile/upgrader_mobile.cpp")
    table, *functions = text.split("mobile::Function::registerFunc(")
    used = [
        sorted({f"{n}.{o}" if o else n for n, o in re.findall(r'String\(\{"(.*?)", "(.*?)"', body)})
        for body in functions
    ]
    found: dict[str, list[Upgrader]] = {}
    for name, entries in re.findall(r'\{std::string\("(.*?)"\),(.*?)\}\)\}', table, re.DOTALL):
        rows: list[Any] = re.findall(r'Upgrader\(\{(\d+), (\d+), "\w+", (\d+)', entries)
        found[name] = [Upgrader(int(first), int(last), used[int(i)]) for first, last, i in rows]
    return found


def bit_readers(sources: Sources) -> dict[str, list[str]]:
    """The operators that the Conjugate and Negative fallbacks leave to their own kernels."""
    shared = sources.text("aten/src/ATen/native/MathBitFallThroughLists.h")
    readers: dict[str, list[str]] = {}
    for key, initialiser in FALLBACKS.items():
        text = sources.text(split_node(initialiser)[1]) + shared
        for name in sorted(set(re.findall(r'm\.impl\("([\w.]+)"', text))):
            readers.setdefault(f"aten::{name}", []).append(key)
    return readers
