"""Converts a .pt2 file, or the folder that `entry` wrote, for the lite interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ptconvert.cases import read_cases
from ptconvert.convert import Options, convert_module
from ptconvert.exported.inputs import read_archive, read_folder


def convert_exported(
    src: Path, name: str, out: Path, options: Options, inputs: Sequence[Path] = ()
) -> list[str]:
    """Works as `convert` does, and keeps every method. Messages call the source `name`."""
    exported = (read_folder if src.is_dir() else read_archive)(src, name, options.optimize)
    methods = [*exported.methods, *options.preserved_methods]
    options = replace(options, preserved_methods=methods)
    cases = read_cases(inputs) if inputs else exported.cases
    notes = convert_module(name, exported.take_module(), out, options, cases, exported.extra_files)
    return notes if inputs else exported.notes + notes
