"""Runs JUnit classes on a pt_java_library."""

import argparse
import re
import sys
from pathlib import Path

from jvm import run_java

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--java", required=True)
parser.add_argument("--files", nargs="+", type=Path, required=True, help="jars, library and data")
parser.add_argument("--classes", nargs="+", required=True)
options = parser.parse_args()

(library,) = (file for file in options.files if file.suffix == ".so")
runner = ["org.junit.runner.JUnitCore", *options.classes]
code, output = run_java(options.java, library, options.files, *runner)
sys.exit(code != 0 or not re.search(r"^OK \([1-9]", output, re.MULTILINE))
