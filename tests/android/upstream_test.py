"""Runs every test of PytorchTestBase, with a JVM for each model, so that a crash is told apart."""

import argparse
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from jvm import run_java

# docs/android.md gives the same count and reasons.
PASSED = 54
NOT_RUN = {
    "testDynamicQuantOps": "no model",  # gen_test_model.py has it commented out.
    "testSpectralOps": "ignored",  # By PyTorch's own @Ignore.
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--java", required=True)
parser.add_argument("--source", type=Path, required=True, help="PytorchTestBase.java")
parser.add_argument("--jars", type=Path, nargs="+", required=True)
parser.add_argument("--library", type=Path, required=True)
parser.add_argument("--model", type=Path, action="append")
options = parser.parse_args()

methods = defaultdict(list)
for text in options.source.read_text(encoding="utf-8").split("@Test")[1:]:
    model = re.search(r'(?:runModel|loadModel)\("(\w+)', text)
    methods[model[1] if model else "android_api_module"].append(re.search(r"void (\w+)", text)[1])

models = {model.stem: model for model in options.model}
outcomes = {}
for name, tests in methods.items():
    outcomes |= dict.fromkeys(tests, "crashed" if name in models else "no model")
    if name in models:
        library, files = options.library, [*options.jars, models[name]]
        code, output = run_java(options.java, library, files, "org.pytorch.LiteHostTests", *tests)
        if code == 0:
            outcomes |= dict(re.findall(r"(?m)^(test\w+): (\w+)$", output))

others = {test: outcome for test, outcome in outcomes.items() if outcome != "passed"}
print(dict(Counter(outcomes.values())), others)
sys.exit(others != NOT_RUN or len(outcomes) - len(others) != PASSED)
