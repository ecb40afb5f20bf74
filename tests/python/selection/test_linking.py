"""The seal and the exports, on small real links."""

import subprocess

import pytest
from selecting import INDEX, PROJECT, compiled, tool

from ptmobile.binary import FORMATS, read_objects
from ptmobile.binary.mangling import qualified_name
from ptmobile.errors import InputError
from ptmobile.link import exports, seal

ELF = FORMATS["elf"]
RUNTIME = """
#include <cstdio>
#include <cstdlib>
#include "runtime/internal/hooks.h"
namespace at::_ops { struct add_Tensor { static void call(); }; }
namespace at::native { void absent(); void by_client(); }
namespace at::native {
template <class T> struct Stub { void (*kernel)(); static void (*DEFAULT)(); };
extern Stub<struct add_stub_DECLARE_DISPATCH_type> add_stub;
extern Stub<struct mul_stub_DECLARE_DISPATCH_type> mul_stub;
}
namespace c10 { struct Absent { Absent() {} virtual void key(); }; }
void ptmobile::internal::MissingCode(const char* name) { std::puts(name); std::exit(0); }
int main(int, char** words) {
  if (words[1][0] == 'o') at::_ops::add_Tensor::call();
  if (words[1][0] == 'f') at::native::absent();
  if (words[1][0] == 'c') at::native::by_client();
  if (words[1][0] == 'v') (new c10::Absent)->key();
  if (words[1][0] == 's') std::puts(ptmobile::internal::SelectionJson());
  at::native::add_stub.kernel = at::native::by_client;
  if (at::native::mul_stub.kernel) return 1;
  if (words[1][0] == 'k') at::native::mul_stub.DEFAULT();
}
"""
CLIENT = '#include <cstdio>\nnamespace at::native { void by_client() { std::puts("client"); } }'
MANIFEST = '{"roots":["what??/","a\\"b"]}'


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seal")
    flags = ["-std=c++17", f"-I{PROJECT}"]
    runtime = compiled(folder, "runtime.cc", RUNTIME, *flags)
    client = compiled(folder, "client.cc", CLIENT)
    symbols = seal.unresolved(read_objects(runtime), read_objects(client))
    compiled(folder, "seal.cc", seal.seal_source(INDEX, symbols, MANIFEST, ELF), *flags)
    tool(folder, "g++", "seal.o", runtime, client, "-o", "program")
    return folder, symbols


def test_only_pytorchs_undefined_symbols_are_sealed(sealed):
    assert sorted(map(qualified_name, sealed[1])) == [
        "at::_ops::add_Tensor::call",
        "at::native::Stub",
        "at::native::absent",
        "at::native::add_stub",
        "at::native::mul_stub",
        "vtable c10::Absent",
    ]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("operator", "aten::add.Tensor"),
        ("function", "at::native::absent"),
        ("virtual", "a class that it was about to use"),
        ("kernel", "the kernel of mul_stub"),
        ("client", "client"),
        ("selection", MANIFEST),
    ],
)
def test_a_sealed_path_names_what_is_missing(sealed, path, said):
    assert tool(sealed[0], str(sealed[0] / "program"), path) == f"{said}\n"


def test_a_missing_variable_fails_the_link(tmp_path):
    reader = "namespace c10 { extern int absent; }\nint main() { return c10::absent; }"
    runtime = compiled(tmp_path, "runtime.cc", reader)
    source = seal.seal_source(INDEX, seal.unresolved(read_objects(runtime), []), "{}", ELF)
    compiled(tmp_path, "seal.cc", source, "-std=c++17", f"-I{PROJECT}")
    command = ["g++", "seal.o", runtime]
    assert (
        "c10::absent" in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr.decode()
    )


def test_two_runtimes_do_not_link(sealed):
    command = ["g++", "seal.o", "seal.o", "runtime.o", "client.o", "-o", "twice"]
    result = subprocess.run(command, cwd=sealed[0], capture_output=True, text=True)
    assert result.returncode != 0
    assert "merge_their_registries_into_one_library" in result.stderr


LINKED = """
namespace torch::jit { void _load_for_mobile(int) {} void _load_for_mobile(long) {} }
namespace torch::jit { void inner() {} }
namespace at::_ops { struct ones { static void call(); }; void ones::call() {} }
namespace at::_ops { struct zeros { static void call(); }; void zeros::call() {} }
namespace myapp { void from_deps() {} }
"""
OWN = """
inline void inlined() {}
__attribute__((visibility("hidden"))) void hidden() {}
extern "C" void Java_run() { inlined(); }
"""
LOAD = ["torch::jit::_load_for_mobile"] * 2


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    return compiled(folder, "linked.cc", LINKED, "-fPIC"), compiled(folder, "own.cc", OWN, "-fPIC")


@pytest.mark.parametrize(
    ("entries", "has_srcs", "names"),
    [
        ([], True, ["Java_run"]),
        ([], False, ["at::_ops::ones::call", *LOAD]),
        (["srcs", "api"], True, ["Java_run", "at::_ops::ones::call", *LOAD]),
        (["myapp::*", "Java_*"], True, ["Java_run", "myapp::from_deps"]),
        (["srcs"], False, []),
    ],
)
def test_exports(tmp_path, objects, entries, has_srcs, names):
    linked, own = (list(read_objects(path)) for path in objects)
    symbols = exports.exported(entries, ["ones"], linked, own if has_srcs else [])
    (tmp_path / "exports.lds").write_text(ELF.exports_file(symbols))
    tool(
        tmp_path, "g++", "-shared", "-s", "-Wl,--version-script=exports.lds", *objects, "-o", "a.so"
    )
    (library,) = read_objects(tmp_path / "a.so")
    assert sorted(qualified_name(s.name) for s in library.symbols() if s.defined) == names


def test_exports_that_match_nothing_are_named():
    entries = ["api", "API", "srcs", "app_*", "ap_*"]
    assert exports.unmatched(entries, ["app_run"], []) == ["API", "ap_*", "srcs"]


def test_an_export_that_is_no_name():
    with pytest.raises(InputError, match=r"exports: 'a; b' is not a symbol's name or a pattern"):
        exports.exported(["a; b"], [], [], [])
