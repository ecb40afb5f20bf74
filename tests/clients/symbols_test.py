"""What linked libraries hold and export. Each argument is NAME=FILE."""

import re
import sys
import unittest
from pathlib import Path

from ptmobile.binary import read_objects
from ptmobile.binary.mangling import qualified_name

FILES = {name: Path(file) for name, file in (word.split("=") for word in sys.argv[1:])}


def exports(name):
    (library,) = read_objects(FILES[name])
    return {qualified_name(symbol.name) for symbol in library.symbols() if symbol.defined}


def names(library):
    """Every symbol of an unstripped library, local ones too."""
    found = re.findall(rb"(?<=\0)[A-Za-z_][\w.$]+(?=\0)", FILES[library].read_bytes())
    return {qualified_name(name.decode()) for name in found}


def matching(pattern, library):
    return sorted(filter(re.compile(pattern).search, names(library)))


class SymbolsTest(unittest.TestCase):
    def test_only_a_quantized_model_carries_qnnpack(self):
        self.assertIn("pytorch_qnnp_initialize", names("int8"))
        for library in ("mobilenet_v2", "lstm", "transformer"):
            self.assertEqual(matching("pytorch_q|qnnpack::", library), [], library)

    def test_only_a_model_with_convolutions_carries_their_microkernels(self):
        self.assertTrue(matching("^xnn_f32_dwconv.*ukernel", "mobilenet_v2"))
        self.assertEqual(matching("^xnn_.*dwconv", "control_flow"), [])

    def test_a_library_carries_only_the_fast_paths_that_its_model_can_reach(self):
        self.assertTrue(matching("^xnn_f32_vtanh", "lstm"))
        self.assertEqual(matching("^xnn_f32_v(tanh|sigmoid|gelu)", "mobilenet_v2"), [])

    def test_a_float_model_carries_no_8_bit_microkernel(self):
        self.assertTrue(matching("^xnn_f32_gemm.*ukernel", "mobilenet_v2"))
        self.assertEqual(matching("^xnn_q[sud]8_.*ukernel", "mobilenet_v2"), [])

    def test_inference_links_no_backward_kernel_or_autograd_wrapper(self):
        for library in ("mobilenet_v2", "convnet", "lstm", "transformer", "int8"):
            kernels = matching(r"^at::(native|meta|_ops|pt_kernels)::.*backward", library)
            self.assertEqual(kernels, [], library)
            wrappers = matching(r"^torch::(autograd::(VariableType|Engine)|ADInplaceOr)", library)
            self.assertEqual(wrappers, [], library)
            self.assertEqual(
                re.findall(rb"aten::\w*backward\w*\(", FILES[library].read_bytes()), []
            )

    def test_a_library_with_srcs_exports_those_alone(self):
        self.assertEqual(exports("entry_points"), {"total_of_threes", "total_of_fives"})

    def test_a_library_without_srcs_exports_the_api(self):
        found = exports("mobilenet_v2")
        self.assertLessEqual({"torch::jit::_load_for_mobile", "ptmobile::Model::Call"}, found)
        self.assertEqual([name for name in found if re.match("xnn_|at::native|cpuinfo", name)], [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
