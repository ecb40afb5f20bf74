"""What a runtime leaves out, or compiles for size, because nothing that it runs needs it."""

import pytest
from selecting import INDEX, model, selected, trace, traced, uses

from ptmobile.generate.stubs import backend_stubs
from ptmobile.selection.plan import make_plan

ADD, ATTENTION = "aten::add.Tensor", "aten::scaled_dot_product_attention"
ADD_FLOATS = trace([ADD], add_stub=["Float"])


def by_default(need, ran):
    return selected(traced(need, ran, only_traced_paths=False))


@pytest.mark.parametrize(
    "unrun", ["aten::len.t", "aten::append.t", "aten::_set_item.str", "aten::add.int", "aten::size"]
)
def test_an_unrun_root_that_reaches_no_kernel_widens_no_switch(unrun):
    alone = by_default(uses(ADD), ADD_FLOATS)
    assert "copy_" in alone.dtypes
    assert by_default(uses(ADD, unrun), ADD_FLOATS).dtypes == alone.dtypes


def test_only_the_kernels_that_no_trace_came_near_are_compiled_for_size():
    def idle(selection):
        files = make_plan(selection).files.items()
        return {file.rpartition("/")[2] for file, part in files if part.idle}

    ran = trace([ATTENTION, ADD], add_stub=["Float"])
    files = idle(by_default(uses(ATTENTION, ADD), ran))
    assert "TriangularOps.cpp" in files
    assert "UfuncCPUKernel_add.cpp" not in files
    assert "TriangularOps.cpp" not in idle(by_default(uses(ATTENTION, ADD, "aten::tril"), ran))
    assert idle(selected(uses(ATTENTION, ADD))) == set()


def test_a_float_runtime_has_no_operator_for_quantized_tensors():
    assert "aten::q_scale" not in selected(uses(ADD)).operators
    assert "aten::q_scale" in selected(uses(ADD, "aten::quantize_per_tensor")).operators


def test_a_trace_of_real_numbers_leaves_out_conjugate_views():
    def operators(*dtypes):
        return by_default(uses("aten::dot"), trace(["aten::dot"], dot=dtypes)).operators

    assert "aten::_conj" not in operators("Float")
    assert "aten::_conj" in operators("Float", "ComplexFloat")
    assert "aten::_conj" in selected(uses("aten::dot")).operators


def test_attention_brings_nothing_that_serves_only_a_gpu():
    operators = selected(uses(ATTENTION)).operators
    assert "aten::_scaled_dot_product_flash_attention_for_cpu" in operators
    assert [name for name in operators if "pad" in name or "cudnn" in name] == []


def test_an_int8_runtime_has_microkernels_of_xnnpack_and_none_of_its_operators():
    layers = uses("quantized::add", "quantized::conv2d.new", "quantized::linear")
    symbols = make_plan(selected(layers, model("dynamic.ptl"))).backend_symbols
    names = [name for _, name, _ in backend_stubs(INDEX.backends("arm64"), symbols)]
    assert [name for name in names if "qs8-qc8w-igemm" in name]
    assert [name for name in names if "operators_" in name or "x8-transposec" in name] == []
