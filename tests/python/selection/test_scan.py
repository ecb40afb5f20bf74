"""Scans real object files. They declare PyTorch's symbols themselves, as its headers do."""

import pytest
from selecting import INDEX, compiled, selected, step, tool, uses

from ptmobile.binary import read_objects
from ptmobile.errors import InputError
from ptmobile.needs.scan import scan
from ptmobile.selection import checks
from ptmobile.selection.select import Settings

HEADER = """
#include <string>
namespace at::_ops {
struct ones { static int call(long); };
struct add__Tensor { static int redispatch(int); };
}
namespace at::cpu { int mul_out(int); }
namespace c10 { struct Dispatcher { int findSchemaOrThrow(const char*, const char*); }; }
namespace torch {
struct CppFunction {};
int parse(const std::string&);
struct Library {
  explicit Library(std::string);
  ~Library();
  void _def(int) &;
  void _def(int, CppFunction&&) &;
  void _impl(const char*, CppFunction&&) &;
  void def(const char* schema) { _def(parse(schema)); }
  void def(const char* name, CppFunction f) { _def(parse(name), std::move(f)); }
};
namespace detail { struct class_base { class_base(const std::string&, const std::string&); }; }
}
struct Init {
  Init(const char* ns, void (*run)(torch::Library&)) : library(ns) { run(library); }
  torch::Library library;
};
#define LIBRARY(variable, ns, body) static Init variable(ns, [](torch::Library& m) { body; });
"""
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])


def scanned(folder, text, *flags, with_copy=False):
    """`with_copy` is for a library that Bazel compiles, and so compiles again unoptimised."""
    text = HEADER + text
    copies = [*read_objects(compiled(folder, "glue.cc", text, "-std=c++17"))] if with_copy else []
    path = compiled(folder, "glue.cc", text, "-std=c++17", *flags)
    return list(scan(INDEX, read_objects(path), "//a:b", copies))


def library(body):
    return f'LIBRARY(TORCH_LIBRARY_static_init_my, "my", {body})'


def accepts(code, *operators, **fields):
    try:
        checks.check_needs(INDEX, [uses(*operators, **fields), *code], Settings(), final=True)
    except InputError:
        return False
    return True


def test_calls_become_roots(tmp_path):
    calls = "at::_ops::ones::call(1) + at::_ops::add__Tensor::redispatch(1) + at::cpu::mul_out(1)"
    (need,) = scanned(tmp_path, f"int f() {{ return {calls}; }}")
    assert (need.source, need.calls) == ("glue in //a:b", ["aten::add_.Tensor", "aten::ones"])
    assert need.scanned
    assert not need.names
    selection = selected(need)
    assert selection.chain("aten::ones")[0] == "glue in //a:b"
    assert "kernel aten::mul.out CPU" in selection


def test_code_without_pytorch_needs_nothing(tmp_path):
    assert scanned(tmp_path, 'const char* f() { return "aten::ones"; }') == []


def test_an_operator_that_is_looked_up_by_name_is_registered(tmp_path):
    code = 'int f(c10::Dispatcher& d) { return d.findSchemaOrThrow("aten::cos", "out"); }'
    assert (
        "aten::cos.out" in selected(*scanned(tmp_path, code, "-O2"), dispatch="static").registered
    )


@LEVELS
def test_operators_in_both_spellings(tmp_path, level):
    body = """
        m.def("my::long_spelling(Tensor x) -> Tensor"); m._impl("my::long_spelling", {});
        m.def("op.out(Tensor x) -> ()"); m._impl("op.out", {})"""
    code = scanned(tmp_path, library(body), level)
    assert accepts(code, "my::long_spelling", "my::op.out")
    for name in ("my::op", "my::op.other", "my::absent", "your::op.out"):
        assert not accepts(code, name), name


@LEVELS
@pytest.mark.parametrize(
    "variable", ["TORCH_LIBRARY_static_init_my_2", "TORCH_LIBRARY_FRAGMENT_static_init_my_2_0"]
)
def test_names_that_the_optimiser_turns_into_numbers(tmp_path, level, variable):
    body = 'm.def("op", {}); m.def("twice(Tensor x) -> Tensor", {})'
    flatten = "__attribute__((flatten))"
    text = f'static Init {variable}("my_2", [](torch::Library& m) {flatten} {{ {body}; }});'
    code = scanned(tmp_path, text, level)
    assert accepts(code, "my_2::op", "my_2::twice")
    assert not accepts(code, "your::op")
    # Only unoptimised code shows that a name is not there.
    assert accepts(code, "my_2::absent") == (level == "-O2")


@LEVELS
def test_classes(tmp_path, level):
    code = scanned(tmp_path, 'torch::detail::class_base registered("my", "Queue");', level)
    assert accepts(code, classes=["my.Queue"])
    assert accepts(code, classes=["my.Stack"]) == (level == "-O2")
    assert not accepts(code, "my::op")


def test_an_unoptimised_copy_shows_each_name(tmp_path):
    text = library('m.def("op", {})') + 'torch::detail::class_base registered("my", "Queue");'
    code = scanned(tmp_path, text, "-O2", with_copy=True)
    assert accepts(code, "my::op", classes=["my.Queue"])
    assert not accepts(code, "my::absent")
    assert not accepts(code, classes=["my.Stack"])


def test_a_kernel_without_a_schema_defines_nothing(tmp_path):
    code = scanned(tmp_path, library('m.def("op(Tensor x) -> ()"); m._impl("other", {})'))
    assert accepts(code, "my::op")
    assert not accepts(code, "my::other")


def test_names_belong_to_their_own_library(tmp_path):
    ours = scanned(tmp_path, library('m.def("op", {})'))
    theirs = scanned(tmp_path, 'LIBRARY(TORCH_LIBRARY_static_init_your, "your", m.def("f", {}))')
    helper = scanned(tmp_path, 'void Add(torch::Library& m) { m.def("added", {}); }')
    assert accepts(ours + theirs + helper, "my::op", "your::f", "my::added")
    for name in ("my::f", "your::op", "their::added"):
        assert not accepts(ours + theirs + helper, name), name


def test_a_library_that_registers_must_be_alwayslink(tmp_path):
    compiled(tmp_path, "ops.cc", HEADER + library('m.def("op", {})'), "-O2")
    tool(tmp_path, "ar", "rcs", "libops.a", "ops.o")
    result = step(tmp_path, "scan", "--source=//a:ops", "--lazy", "libops.a", "--out=n.json")
    assert result.stderr == (
        "error: ops in //a:ops: registers operators or classes, but the linker would drop it from "
        "libops.a, since nothing refers to it\n  Fix: set alwayslink = True on its cc_library\n"
    )
    assert not (tmp_path / "n.json").exists()
    result = step(tmp_path, "scan", "--source=//a:ops", "--whole", "libops.a", "--out=n.json")
    assert result.returncode == 0
