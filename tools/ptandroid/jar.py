"""Compiles Java to a jar that Android's D8 and any JVM since Java 8 can read."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ptandroid.zips import write_zip

_FLAGS = [
    "--release=8",
    # Without it, javac 21 writes parameters that have no name, on which older D8 releases crash.
    "-parameters",
    "-encoding",
    "UTF-8",
    "-proc:none",
    "-Xlint:-options",
    # PyTorch's sources have unchecked casts, about which javac would print notes.
    "-XDsuppressNotes",
    "-J-XX:+UseSerialGC",
    "-J-XX:TieredStopAtLevel=1",
]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--javac", required=True)
    parser.add_argument("--sources", nargs="+", required=True)
    parser.add_argument("--class-path", nargs="+", default=[])
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        paths = ["-d", folder, "-classpath", ":".join([folder, *options.class_path])]
        if code := subprocess.call([options.javac, *_FLAGS, *paths, *options.sources]):
            return code
        classes = Path(folder).rglob("*.class")
        write_zip(options.out, {str(x.relative_to(folder)): x.read_bytes() for x in classes})
    return 0


if __name__ == "__main__":
    sys.exit(main())
