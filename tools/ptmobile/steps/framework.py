"""Writes the Swift package of a framework, and the zip of its .xcframework."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.package import framework, tree


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True)
    parser.add_argument("--bundle-id")
    parser.add_argument("--version", required=True)
    parser.add_argument("--libraries", type=Path, nargs="+", required=True)
    parser.add_argument("--minimum-os", nargs=2, action="append", default=[], help="OS VERSION")
    parser.add_argument("--c-header", type=Path, required=True)
    parser.add_argument("--cxx-header", type=Path, required=True)
    parser.add_argument("--notice", nargs=2, action="append", default=[], help="its name, and it")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--zip", type=Path, required=True)


def run(options: Namespace) -> None:
    bundle_id = options.bundle_id or f"ptmobile.{options.name.replace('_', '-')}"
    identity = framework.Identity(options.name, bundle_id, options.version)
    slices = framework.read_slices(options.libraries, dict(options.minimum_os))
    headers = {file.name: file.read_bytes() for file in (options.c_header, options.cxx_header)}
    files = framework.xcframework(identity, slices, headers)
    tree.write_zip(options.zip, files)
    files["Package.swift"] = framework.swift_package(identity.name, slices).encode()
    files |= {f"notices/{name}": Path(file).read_bytes() for name, file in options.notice}
    tree.write_folder(options.out, files)
