"""The parts that a runtime may have beside the lite interpreter: their files and their policy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ptmobile.index import JIT, TRAINING
from ptmobile.indexer import policy

FULL_JIT_PRIMS = "torch/csrc/jit/runtime/register_prim_ops_fulljit.cpp"


@dataclass(frozen=True)
class Section:
    name: str = ""  # the lite interpreter's is empty
    files: Sequence[str] = ()
    # As ALWAYS, SELF_SERVING and DEAD_ENDS in policy.py. The first two add to those.
    always: Sequence[str] = ()
    self_serving: Sequence[str] = ()
    dead_ends: re.Pattern[str] = policy.DEAD_ENDS
    absent: re.Pattern[str] = policy.ABSENT


def _files(folder: str, stems: str) -> list[str]:
    return [f"torch/csrc/{folder}/{stem}.cpp" for stem in stems.split()]


LITE = Section()

# The compiler, and the executor that PyTorch's mobile builds choose. The graph optimizer, the
# fusers and the exporters are left out, so a reference to them links to a function that throws.
_JIT = Section(
    JIT,
    files=(
        *_files("jit", "jit_log"),
        *_files("jit/api", "function_impl module object"),
        *_files(
            "jit/frontend",
            """builtin_functions canonicalize_modified_loop convert_to_ssa exit_transforms
            inline_loop_condition ir_emitter parser schema_matching script_type_parser
            sugared_value tracer""",
        ),
        *_files(
            "jit/ir",
            "alias_analysis attributes constants ir irparser node_hashing scope subgraph_matcher",
        ),
        *_files("jit/operator_upgraders", "upgraders upgraders_entry utils"),
        *_files(
            "jit/passes",
            """annotate_warns canonicalize canonicalize_graph_fuser_ops constant_pooling
            constant_propagation dead_code_elimination inline_forked_closures inliner
            lift_closures lower_grad_of lower_tuples normalize_ops remove_expands
            replacement_of_old_operators subgraph_rewrite utils/memory_dag""",
        ),
        *_files(
            "jit/runtime",
            """graph_executor interpreter interpreter/frame interpreter/preprocess_graph logging
            profiling_graph_executor_impl register_c10_ops register_prim_ops_fulljit
            script_profile simple_graph_executor_impl""",
        ),
        *_files(
            "jit/serialization",
            "import import_export_helpers import_source source_range_serialization",
        ),
        *_files("utils", "cpp_stacktraces schema_info"),
    ),
    always=("torch/csrc/jit/runtime/register_c10_ops.cpp", FULL_JIT_PRIMS),
    self_serving=("torch/csrc/jit/runtime/graph_executor.cpp",),
    # The executor's file also holds the optimizer's gradients, and nothing is ever traced.
    dead_ends=re.compile(
        rf"{policy.DEAD_ENDS.pattern}|torch::jit::tracer::|initialiser .*/graph_executor\.cpp"
    ),
)

_TRAINING = Section(
    TRAINING,
    files=(
        *_files(
            "autograd",
            """FunctionsManual VariableTypeManual anomaly_mode autograd
            autograd_not_implemented_fallback cpp_hook custom_function engine function
            functions/accumulate_grad functions/basic_ops functions/tensor functions/utils
            generated/Functions generated/ViewClasses generated/ViewFuncs input_buffer
            input_metadata saved_variable utils/warnings variable_info""",
        ),
        *_files("jit/mobile", "import_data train/export_data train/optim/sgd"),
    ),
    always=("torch/csrc/autograd/VariableTypeManual.cpp",),
    dead_ends=re.compile(r"torch::jit::Unpickler::rebuild(Sparse|Nested)Tensor"),
    absent=re.compile(rf"{policy.ABSENT.pattern}|call aten::_nested_"),
)

SECTIONS = (_JIT, _TRAINING)
