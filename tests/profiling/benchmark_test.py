"""What pt_model_benchmark prints and writes: BENCHMARK WRONG_INPUT."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BENCHMARK, WRONG_INPUT = sys.argv[1:]
CONVOLUTION = "prepacked::conv2d_clamp_run"


class BenchmarkTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_in_folder(self, *arguments, program=BENCHMARK):
        env = os.environ | {"BUILD_WORKING_DIRECTORY": str(self.folder)}
        return subprocess.run([program, *arguments], env=env, capture_output=True, text=True)

    def written(self, flag, *arguments):
        result = self.run_in_folder(f"{flag}=out.json", "--runs=4", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads((self.folder / "out.json").read_text()), result.stdout

    def test_the_table_and_the_json_agree(self):
        figures, text = self.written("--json", "--threads=2")
        self.assertIn("model.ptl on 2 threads", text)
        self.assertIn(f"Load time:   {figures['load_ms']:.3f} ms", text)
        self.assertLess(0, figures["added_memory_bytes"])
        self.assertLess(figures["added_memory_bytes"], figures["peak_memory_bytes"])
        self.assertEqual([case["case"] for case in figures["cases"]], [1, 2])
        rows = [line.split()[:3] for line in text.splitlines()]
        for case in figures["cases"]:
            latency = list(case["latency_ms"].values())
            self.assertEqual(latency, sorted(latency))
            self.assertIn(f"{case['latency_ms']['median']:.3f} ms, the median of 4 calls", text)
            times = [operator["ms"] for operator in case["operators"]]
            self.assertEqual(times, sorted(times, reverse=True))
            for operator in case["operators"]:
                if "::" in operator["name"]:
                    row = [operator["name"], str(operator["calls"]), f"{operator['ms']:.3f}"]
                    self.assertIn(row, rows)

    def test_it_says_what_ran_on_a_fast_path(self):
        figures, text = self.written("--json", "--case=2")
        (case,) = figures["cases"]
        self.assertEqual(case["method"], "scaled")
        operators = {operator["name"]: operator for operator in case["operators"]}
        linear = operators["prepacked::linear_clamp_run"]
        self.assertEqual((linear["calls"], linear["fast_path"]), (2, {"fast": 2}))
        self.assertRegex(text, r"\nprepacked::linear_clamp_run .*%  yes\n")
        self.assertRegex(text, r"\naten::ne.int .*%  none\n")

    def test_the_trace_has_each_operator_in_turn_inside_its_call(self):
        trace, _ = self.written("--trace", "--case=1")
        call, *operators = trace["traceEvents"]
        self.assertEqual(call["name"], "forward on bundled input 1")
        self.assertIn(CONVOLUTION, [event["name"] for event in operators])
        for before, after in itertools.pairwise(operators):
            self.assertAlmostEqual(before["ts"] + before["dur"], after["ts"], delta=0.002)
        self.assertLess(call["ts"], operators[0]["ts"])
        self.assertLess(operators[-1]["ts"] + operators[-1]["dur"], call["ts"] + call["dur"])

    def test_mistakes_get_one_message_and_no_file(self):
        for program, argument, message in [
            (BENCHMARK, "--case=3", "there is no case 3"),
            (BENCHMARK, "--threads=0", "--threads takes a whole number above zero"),
            (WRONG_INPUT, "--runs=1", "cannot time"),
        ]:
            result = self.run_in_folder("--json=out.json", argument, program=program)
            self.assertEqual(result.returncode, 1)
            self.assertIn(message, result.stderr)
            self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
