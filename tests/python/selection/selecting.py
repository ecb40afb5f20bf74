"""Short ways to make needs and selections, over the real index and real models."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ptmobile.catalog.index import load_index
from ptmobile.models import read_model
from ptmobile.needs import collect
from ptmobile.needs.need import Need
from ptmobile.needs.traces import Narrowing, traced_need
from ptmobile.oplists import OperatorEntry, OpList
from ptmobile.selection.select import Settings, select

PROJECT = Path(__file__).parents[3]
FIXTURES = PROJECT / "tests/python/models/fixtures"
INDEX = load_index()


def model(name, **changes):
    """A fixture's need. `changes` are made to what was read from the file."""
    info = dataclasses.replace(read_model(FIXTURES / name, name), **changes)
    return collect.model_need(INDEX, info, name)


def uses(*operators, source="model.ptl", **fields):
    return Need(source, roots=sorted(operators), **fields)


def selected(*needs, **settings):
    return select(INDEX, needs, Settings(**settings))


def trace(roots, called=(), **dtypes):
    entries = {name: OperatorEntry(name in roots, False, False) for name in (*roots, *called)}
    return OpList(entries, {tag: frozenset(names) for tag, names in dtypes.items()})


def traced(need, *traces, all_dtypes=False, only_traced_paths=True):
    return traced_need(INDEX, need, traces, Narrowing(all_dtypes, only_traced_paths))


def files(selection):
    return {definition.file for _, definition in selection.definitions}


def step(folder, *arguments, seed=0, python=()):
    """Runs a build action's command."""
    environment = os.environ | {"PYTHONHASHSEED": str(seed), "PYTHONPATH": str(PROJECT / "tools")}
    command = [sys.executable, *python, "-m", "ptmobile.steps", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def tool(folder, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def compiled(folder, name, text, *flags):
    (folder / name).write_text(text)
    result = (folder / name).with_suffix(".o")
    tool(folder, "g++", "-c", *flags, name, "-o", result)
    return result
