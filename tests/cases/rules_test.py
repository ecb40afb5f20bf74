"""Runs the pt_model_test targets of this package, and reads what they print. Some must fail."""

import subprocess
import unittest
from pathlib import Path

HERE = Path("tests/cases")


def run(name, *flags):
    command = [HERE / f"{name}.sh", "--threads=1", *flags]
    return subprocess.run(command, capture_output=True, text=True)


class RulesTest(unittest.TestCase):
    def check(self, result, code, *phrases):
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stdout + result.stderr)

    def test_a_wrong_result_fails(self):
        self.check(run("wrong"), 1, "FAIL forward", "3 of 3 elements differ")

    def test_max_error_is_a_fraction_of_the_norm(self):
        # The result is y, and 2.5 y is expected.
        self.check(run("wrong", "--max-error=0.59"), 1, "the relative error is 0.")
        self.check(run("wrong", "--max-error=0.61"), 0)

    def test_bundled_inputs_need_a_result_each(self):
        self.check(run("too_few"), 1, "the model has 2 bundled inputs")

    def test_arrays_and_case_files_both_run(self):
        self.check(run("mixed"), 0, "0.npy (1 thread): ran", "beside.json (1 thread): matches")

    def test_a_models_own_cases_run(self):
        self.check(run("carried"), 0, "case 3 of tests/models/prepacked/cases.json", "3 passed")

    def test_the_runtime_is_the_stripped_library(self):
        # With this variable, the loader lists the libraries of the program and stops.
        runner = [HERE / "carried_runner"]
        listed = subprocess.check_output(runner, env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
        [loaded] = (line.split()[2] for line in listed.splitlines() if "libprepacked.so =>" in line)
        shipped = Path("tests/selective/libprepacked.so")
        self.assertEqual(Path(loaded).read_bytes(), shipped.read_bytes())

    def test_a_library_without_the_api_is_opened(self):
        self.check(run("without_api"), 0, "libclosed.so loads", "3 passed")
        self.check(run("without_api", "--open=./absent.so"), 1, "the library does not load")

    def test_a_models_own_cases_are_traced(self):
        trace = (HERE / "carried_trace.yaml").read_text()
        for phrase in ("- dtypes=", "prepacked::conv2d_clamp_run:", "aten::mul.Scalar:", "- Float"):
            self.assertIn(phrase, trace)


if __name__ == "__main__":
    unittest.main()
