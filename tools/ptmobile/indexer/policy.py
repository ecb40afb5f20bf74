"""What the compiled code does not show, and so is stated by name."""

from __future__ import annotations

import re

from ptmobile.index import FALLBACKS, INITIALISER, KERNEL, node

_VARIABLES = node(INITIALISER, "torch/csrc/autograd/variable.cpp")

# What code outside the index calls: the zip reader, and each runtime's generated registrations.
BASE = (
    "mz_crc32",
    "c10::Dispatcher::findSchemaOrThrow",
    "c10::impl::OperatorEntry::*",
    "torch::CppFunction::*",
    "torch::Library::*",
    "torch::jit::registerOperator",
)

# Static initialisers that register something. Each must be in one of these three, unless it
# registers operators or classes by name, or regeneration fails.
# 1. Every runtime needs these files, though nothing refers to them.
ALWAYS = (
    "aten/src/ATen/core/BackendSelectFallbackKernel.cpp",
    "aten/src/ATen/core/VariableFallbackKernel.cpp",
    "aten/src/ATen/detail/CPUGuardImpl.cpp",
    "c10/core/CPUAllocator.cpp",
    "torch/csrc/jit/mobile/promoted_prim_ops.cpp",
)
# 2. These are needed once a certain node is reached.
TRIGGERS = {
    node(KERNEL, "aten::_conj", "CompositeExplicitAutograd"): FALLBACKS["Conjugate"],
    node(KERNEL, "aten::_neg_view", "CompositeExplicitAutograd"): FALLBACKS["Negative"],
    "at::impl::GetVariableHooks": _VARIABLES,
    "c10::impl::GetAutogradMetaFactory": _VARIABLES,
}
# 3. These serve only their own file's code.
SELF_SERVING = ("aten/src/ATen/EmptyTensor.cpp", "aten/src/ATen/ParallelThreadPoolNative.cpp")

REGISTRARS = re.compile(
    r"torch::Library::|torch::jit::(mobile::)?register|.*Registrar::|.*::Set(Allocator|Variable)"
    r"|c10::ThreadPoolRegistry"
)

# Initialisers call these whatever the selection is. They register the classes that were selected.
AT_START = re.compile(r"(ao::sparse::)?register_\w+_params")

# An initialiser that fills a table of functions calls none of them. The edges go to their user.
TABLES = {"aten/src/ATen/native/RNN.cpp": "class rnn.CellParamsBase"}

# The interpreter's operators that are registered without a selectable name: file and function.
UNMARKED_PRIMS = {
    "aten::_get_cpu_capability": ("register_special_ops.cpp", "at::get_cpu_capability"),
    "aten::is_grad_enabled": ("register_special_ops.cpp", "c10::GradMode::is_enabled"),
    "aten::set_grad_enabled": ("register_special_ops.cpp", "c10::GradMode::set_enabled"),
    "prim::tolist": ("register_prim_ops.cpp", "torch::jit::toList"),
}

# A runtime has no backend for sparse or MKL-DNN tensors, no GPU and no autograd. Calls that only
# those can lead to are dropped from the index, and link to a function that throws.
# 1. These operators and functions, when C++ calls them.
ABSENT = re.compile(
    r"call aten::(_?sparse_|_?to_sparse|_?values$|_?indices$|c?(row|col)_indices|_nnz|_?coalesce"
    r"|is_coalesced|_validate_(sparse|compressed)|_?mkldnn_|to_mkldnn|_?cudnn_(?!is_acceptable)"
    r"|miopen_|_mps_|mps_|_nnpack_spatial)(?!dim)"
    r"|at::native::(sparse_compressed_tensor_with_dims|resize_as_sparse_)"
)
# 2. The operators that these functions call.
DEAD_ENDS = re.compile(r"torch::autograd::|torch::jit::Unpickler::rebuild(Sparse|Nested)Tensor")
# 3. Those that a file's private functions for sparse tensors call: see ir.py.
