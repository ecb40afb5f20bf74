"""Writes a trace, from the events that runtime/testing/tracer_main.cc recorded."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.needs.need import load_needs
from ptmobile.needs.traces import recorded_trace
from ptmobile.oplists import dump_op_list


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--events", type=Path, required=True)
    parser.add_argument("--needs", type=Path, required=True, help="the output of `read`")
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    texts = options.events.read_bytes().decode().split("\0")[:-1]
    events = list(zip(texts[::3], texts[1::3], texts[2::3], strict=True))
    [model] = load_needs(options.needs)
    options.out.write_text(dump_op_list(recorded_trace(model, events)), encoding="utf-8")
