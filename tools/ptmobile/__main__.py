"""Runs the `pt` command, as `python -m ptmobile` and as `bazel run //tools:pt`."""

from __future__ import annotations

import os
import sys

from ptmobile.cli.main import main

if __name__ == "__main__":
    # `bazel run` starts a program in its runfiles, and says where the user was.
    if ".runfiles" in os.getcwd() and (folder := os.environ.get("BUILD_WORKING_DIRECTORY")):
        os.chdir(folder)
    sys.exit(main())
