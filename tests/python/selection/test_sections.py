"""What runtime = "jit" and training = True add to a selection, and what they refuse."""

import dataclasses

import pytest
from selecting import INDEX, files, model, selected, trace, traced, uses

from ptmobile.catalog.index import DERIVATIVE, JIT, TRAINING
from ptmobile.errors import InputError
from ptmobile.generate.script import declarations
from ptmobile.needs.need import Need, summary
from ptmobile.report.carried import contents_in, contents_of
from ptmobile.selection import checks
from ptmobile.selection.contents import Contents, selection_list
from ptmobile.selection.plan import make_plan
from ptmobile.selection.select import Settings
from ptmobile.selection.training import for_training


def script(*names):
    return model("methods.pt", operators=dict.fromkeys(names), classes=frozenset())


def trained(*operators):
    return for_training(uses(*operators))


def refusal(*needs, **settings):
    with pytest.raises(InputError) as caught:
        checks.check_needs(INDEX, needs, Settings(**settings), final=True)
    return str(caught.value)


@pytest.mark.parametrize("section", [JIT, TRAINING])
def test_a_lite_runtime_for_inference_compiles_no_file_of_a_section(section):
    added = INDEX.extended([section]).files.keys() - INDEX.files.keys()
    assert len(added) > 20
    assert not added & files(selected(uses(*INDEX.operators)))


def test_the_jit_has_the_compiler_and_no_optimizer_or_autograd():
    compiled = {name.rpartition("/")[2] for name in files(selected(script("aten::relu")))}
    assert {"ir_emitter.cpp", "import_source.cpp", "register_c10_ops.cpp"} <= compiled
    assert not {"peephole.cpp", "graph_fuser.cpp", "engine.cpp"} & compiled


def test_a_name_in_source_selects_each_overload_and_what_it_may_turn_into():
    roots = set(selected(script("aten::div", "aten::clip", "aten::_pair")).names("root"))
    assert {"aten::div.Tensor", "aten::div.Scalar_mode", "aten::div.int"} <= roots
    assert {"aten::reciprocal", "aten::mul.Scalar", "aten::clamp", "aten::clamp.Tensor"} <= roots


def test_the_jit_registers_what_the_lite_interpreter_has_built_in():
    prims = "torch/csrc/jit/runtime/register_prim_ops.cpp"
    assert "prim::dtype" in make_plan(selected(script("prim::dtype"))).files[prims].operators
    assert prims not in make_plan(selected(uses("prim::dtype"))).files


def test_every_overload_of_a_held_name_is_declared():
    selection = selected(script("aten::softmax"))
    assert "aten::empty.out" not in selection.operators
    text = declarations(selection.index, make_plan(selection))
    assert text.index('"aten::empty.memory_format(') < text.index('"aten::empty.out(')
    assert '"aten::linspace(' in text  # for the compiler's upgraders
    assert '"aten::lstm.' not in text


def test_source_is_refused_only_where_every_overload_would_be():
    assert "needs LAPACK" in refusal(script("aten::linalg_inv"), jit=True)
    assert "neither PyTorch nor any library" in refusal(script("torchvision::nms"), jit=True)
    with pytest.raises(InputError, match="uses aten::_grouped_mm, which PyTorch 2"):
        script("aten::_grouped_mm")
    checks.check_needs(INDEX, [script("aten::norm", "aten::wait")], Settings(jit=True), True)


def test_no_trace_narrows_source_or_training():
    ran = trace(["aten::relu"], clamp_min_scalar_cpu=["Float"])
    assert traced(script("aten::relu"), ran).trace is None
    assert not selected(for_training(traced(uses("aten::relu"), ran))).dtypes


def test_derivatives_are_for_what_autograd_sees():
    selection = selected(trained("aten::conv2d", "aten::linear", "aten::relu_"))
    derived = set(selection.names(DERIVATIVE))
    assert {"aten::convolution", "aten::addmm", "aten::mm", "aten::relu_"} <= derived
    # These run in the backward pass, and below autograd.
    for name in ("aten::convolution_backward", "aten::threshold_backward", "aten::clamp_min_"):
        assert name in selection.operators
        assert name not in derived


def test_only_trained_models_and_scanned_code_get_derivatives():
    glue = Need("glue.cc", calls=["aten::mse_loss"], scanned=True)
    selection = selected(trained("aten::relu"), uses("aten::tanh", source="other.ptl"), glue)
    assert selection.names(DERIVATIVE) == ["aten::mse_loss", "aten::relu"]
    assert not selected(uses("aten::tanh"), glue).names(DERIVATIVE)
    marked = {n for n, e in selection_list(selection).operators.items() if e.is_used_for_training}
    assert {"aten::relu", "aten::threshold_backward", "aten::mse_loss_backward"} <= marked
    assert "aten::tanh" not in marked


def test_merging_keeps_the_training_flag():
    needs = [uses("aten::relu"), trained("aten::tanh"), trained("aten::relu")]
    assert selected(*summary(needs)).names(DERIVATIVE) == ["aten::relu", "aten::tanh"]


def test_a_list_that_marks_training_does_not_turn_it_on():
    listed = uses("aten::relu", training=["aten::relu"])
    assert not selected(listed).settings.training
    assert "aten::relu" in selected(listed, trained("aten::tanh")).names(DERIVATIVE)


@pytest.mark.parametrize("name", ["prepacked::linear_clamp_run", "quantized::conv2d.new"])
def test_training_through_packed_weights_is_refused(name):
    assert f"uses {name}: no gradient passes" in refusal(trained(name))
    beside = [trained("aten::relu"), uses(name)]
    checks.check_needs(INDEX, beside, Settings(), final=True)


def test_training_under_static_dispatch_is_refused():
    assert "drop --config=static_dispatch" in refusal(trained("aten::relu"), dispatch="static")


@pytest.mark.parametrize("need", [script("aten::relu"), trained("aten::relu")])
def test_a_selection_and_a_library_say_what_they_have(need):
    selection = selected(need)
    contents = Contents.of(selection)
    assert (contents.jit, contents.training) == (need.script, need.trained)
    assert contents_in(contents.dump().encode() + b"\0", "lib.so") == contents
    stated = contents_of(selection_list(selection), "s.yaml")
    assert dataclasses.asdict(stated) == dataclasses.asdict(contents)
