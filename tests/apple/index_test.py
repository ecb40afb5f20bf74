"""XNNPACK picks other microkernels on Apple's systems. The index, made on Linux, has each."""

import re
import unittest

import llvm

from ptmobile.catalog.index import load_index

XNNPACK = llvm.repository("pt_xnnpack")
INCLUDES = [XNNPACK / "src"] + [
    llvm.repository(f"pt_{name}") / "include"
    for name in ("cpuinfo", "fp16", "pthreadpool", "xnnpack")
]
FUNCTION = re.compile(r"^static void (init_\w+)\(void\) \{$(.*?)^\}", re.M | re.S)


class Index(unittest.TestCase):
    def test_each_config_that_a_runtime_can_reach(self):
        index = load_index().extended()
        backends = index.backends("arm64")
        calls = {call for found in index.nodes.values() for x in found for call in x.calls}
        reached = backends.reach(calls)
        files = {x.file for name in reached for x in backends.nodes[name] if "/configs/" in x.file}
        flags = [
            "-E",
            "-P",
            "-includeruntime/stubs/xnnpack_config.h",
            *(f"-I{x}" for x in INCLUDES),
        ]
        for platform in llvm.APPLE:
            checked = set()
            for file in files:
                for name, body in FUNCTION.findall(llvm.clang(platform, *flags, XNNPACK / file)):
                    if f"xnn_{name}" in reached:
                        kernels = set(re.findall(r"xnn_\w+_ukernel_\w*__\w+", body))
                        self.assertEqual(kernels - backends.reach([f"xnn_{name}"]), set(), name)
                        checked |= kernels
            self.assertIn("xnn_f32_gemm_minmax_ukernel_6x8__asm_aarch64_neonfma_ld128", checked)


if __name__ == "__main__":
    unittest.main()
