"""Reading ELF files and C++ symbols."""

import contextlib
import random

import pytest
from selecting import compiled, tool

from ptmobile.binary import Symbol, read_objects
from ptmobile.binary.mangling import entry_point, names_variable, qualified_name, stub_of_kernel
from ptmobile.errors import InputError

CODE = """
extern "C" {
int elsewhere();
extern __thread int per_thread;
static __attribute__((used)) int private_data;
__attribute__((weak)) int replaceable() { return per_thread; }
__attribute__((visibility("hidden"))) int hidden() { return elsewhere(); }
const char* text() { return "some text"; }
}
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("elf"), "sample.cc", CODE)


def read_all(path):
    return [
        (o.name, [*o.symbols()], [*o.local_names()], [*o.strings()]) for o in read_objects(path)
    ]


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_all(path)
    assert caught.value.file == str(path)
    return caught.value.cause


@pytest.mark.parametrize("bits", [32, 64])
def test_symbols_and_strings(tmp_path, bits):
    path = compiled(tmp_path, "sample.cc", CODE, f"-m{bits}", "-fno-pic")
    assert path.read_bytes()[4] == bits // 32
    ((name, symbols, private, strings),) = read_all(path)
    assert name == "sample.o"
    assert {s for s in symbols if s.name != "_GLOBAL_OFFSET_TABLE_"} == {
        Symbol("elsewhere", defined=False, weak=False, visible=True, thread_local=False),
        Symbol("per_thread", defined=False, weak=False, visible=True, thread_local=True),
        Symbol("replaceable", defined=True, weak=True, visible=True, thread_local=False),
        Symbol("hidden", defined=True, weak=False, visible=False, thread_local=False),
        Symbol("text", defined=True, weak=False, visible=True, thread_local=False),
    }
    assert any("private_data" in name for name in private)
    assert "some text" in strings


def test_a_stripped_library_has_its_dynamic_symbols(tmp_path):
    tool(tmp_path, "g++", "-shared", "-s", compiled(tmp_path, "a.cc", CODE, "-fPIC"), "-o", "a.so")
    ((_, symbols, _, _),) = read_all(tmp_path / "a.so")
    assert {s.name for s in symbols if s.defined} == {"replaceable", "text"}


def test_more_sections_than_the_header_can_count(tmp_path):
    lines = [f'.section .s{number},"a"' for number in range(66000)]
    path = compiled(tmp_path, "many.s", "\n".join([*lines, '.globl last\nlast: .asciz "end"\n']))
    ((_, symbols, _, strings),) = read_all(path)
    assert [(s.name, s.defined) for s in symbols] == [("last", True)]
    assert "end" in strings


def test_archives_and_folders(tmp_path, sample):
    names = ["a.o", "a_name_of_more_than_sixteen_bytes.pic.o", "z_another_very_long_name.o"]
    for number, name in enumerate(names):
        (tmp_path / name).write_bytes(sample.read_bytes() + b"\0" * number)
    from_folder = read_all(tmp_path)
    tool(tmp_path, "ar", "rcs", "all.a", *names)
    assert read_all(tmp_path / "all.a") == from_folder
    assert [name for name, *_ in from_folder] == names


def test_an_empty_archive(tmp_path):
    tool(tmp_path, "ar", "rcs", "empty.a")
    assert read_all(tmp_path / "empty.a") == []


def test_a_thin_archive(tmp_path, sample):
    tool(tmp_path, "ar", "rcsT", "thin.a", sample)
    assert refusal(tmp_path / "thin.a").startswith("is a thin archive")


def test_bitcode(tmp_path):
    (tmp_path / "clang.o").write_bytes(b"BC\xc0\xde" + bytes(60))
    for path in tmp_path / "clang.o", compiled(tmp_path, "gcc.cc", CODE, "-flto"):
        assert refusal(path).startswith(f"{path.name} holds a compiler's bitcode")


def test_another_format(tmp_path):
    (tmp_path / "windows.o").write_bytes(b"\x64\x86" + bytes(60))
    assert "is not little-endian ELF or 64-bit Mach-O" in refusal(tmp_path / "windows.o")


def test_truncated_files(tmp_path, sample):
    tool(tmp_path, "ar", "rcS", "whole.a", sample)
    for data, first in (sample.read_bytes(), 0), ((tmp_path / "whole.a").read_bytes(), 9):
        for size in (*range(first, 80), *range(80, len(data), 37)):
            (tmp_path / "cut").write_bytes(data[:size])
            assert refusal(tmp_path / "cut") == "is a truncated or damaged object file or archive"


def test_damage_gives_a_message_or_nothing(tmp_path, sample):
    tool(tmp_path, "ar", "rcs", "whole.a", sample)
    seeded, refused = random.Random(0), 0
    for _ in range(400):
        data = bytearray((tmp_path / "whole.a").read_bytes())
        for _ in range(8):
            data[seeded.randrange(len(data))] = seeded.randrange(256)
        (tmp_path / "damaged.a").write_bytes(data)
        refused += 1
        with contextlib.suppress(InputError):
            read_all(tmp_path / "damaged.a")
            refused -= 1
    assert 0 < refused < 400


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("xnn_initialize", "xnn_initialize"),
        ("_Z3runi", "run"),
        ("_ZN2at6native3addERKNS_6TensorES3_", "at::native::add"),
        ("_ZNK2at10TensorBase8data_ptrIfEEPT_v", "at::TensorBase::data_ptr"),
        ("_ZNKR3c106IValue8toTensorEv", "c10::IValue::toTensor"),
        ("_ZN3c105ErrorC2ENS_14SourceLocationESs", "c10::Error::Error"),
        ("_ZN3c105ErrorD0Ev", "c10::Error::~Error"),
        ("_ZNK3c106SymIntplERKS0_", "c10::SymInt::operator_pl"),
        ("_ZN2at11show_configB5cxx11Ev", "at::show_config"),
        ("_ZN2atL6helperEv", "at::helper"),
        ("_ZSt9terminatev", "std::terminate"),
        ("_ZTVN3c105ErrorE", "vtable c10::Error"),
        ("_ZTIN3c105ErrorE", "typeinfo c10::Error"),
        ("_ZTWN3c104impl3tlsE", "c10::impl::tls"),
        ("_ZThn8_N3c105ErrorD0Ev", "_ZThn8_N3c105ErrorD0Ev"),
    ],
)
def test_qualified_names(symbol, name):
    assert qualified_name(symbol) == name


def test_a_name_is_the_same_with_each_standard_library():
    start = "_ZN2at4_ops4ones4callEN3c108ArrayRefI"
    symbols = [f"{start}lEESt8optionalIbE", f"{start}xEENSt6__ndk18optionalIbEE"]
    assert {entry_point(qualified_name(symbol)) for symbol in symbols} == {"ones"}
    assert entry_point("at::_ops::ones::name") is None


def test_variables_are_told_from_functions():
    assert names_variable("_ZN2at6native8add_stubE")
    assert names_variable("_ZN3c104nameB5cxx11E")
    kernel = "_ZN2at6native12DispatchStubIPFvvENS0_31log2_stub_DECLARE_DISPATCH_typeEE7DEFAULTE"
    assert stub_of_kernel(kernel) == "log2_stub"
    assert not names_variable("_ZN2at6native8add_stubEv")
    assert not names_variable("xnn_initialize")
