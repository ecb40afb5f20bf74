"""Real models, and small real links whose every byte has a known origin."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ptmobile.catalog.index import load_index
from ptmobile.models import read_model
from ptmobile.needs.collect import model_need
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import Settings, select

MODELS = Path(__file__).parent.parent / "models/fixtures"
TOOLS = Path(__file__).parents[3] / "tools"
LINKERS = ("ld.bfd", "ld.gold", "ld.lld")

# By archive and member: each symbol, and the bytes of its code.
CODE = {
    "libdemo_runtime.lo": {
        "native_Activation": {"_ZN2at6native4reluERKNS_6TensorE": 7000},
        "native_cpu_BinaryOpsKernel": {"_ZN2at6native12_GLOBAL__N_110mul_kernelEv": 30000},
        "runtime_fast_linear": {"_ZL6helperv": 5000},
        "xnnpack_configs_gemm-config": {"xnn_init_f32_gemm_config": 11000},
    },
    "libpytorch_core.lo": {"c10_core": {"_ZN3c1010TensorImplD2Ev": 20000}},
    "libglue.a": {"jni": {"Java_entry": 3000}},
}


def contents_for(*models):
    index = load_index()
    needs = [model_need(index, read_model(MODELS / name), name) for name in models]
    return Contents.of(select(index, needs, Settings()))


def run(folder, program, *arguments, text=None):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    subprocess.run([program, *arguments], cwd=folder, input=text, text=True, check=True)


def assemble(folder, name, text):
    run(folder, "as", "--noexecstack", "-o", f"{name}.pic.o", text=text + "\n")
    return folder / f"{name}.pic.o"


def link(folder, contents, linker="ld.bfd", code=CODE):
    """Writes libdemo.so, stripped, with unstripped.so and link.map beside it."""
    folder.mkdir(exist_ok=True)
    for archive, members in code.items():
        for member, symbols in members.items():
            lines = [
                f'.section .text.{symbol},"ax"\n{symbol}: .fill {size},1,1'
                for symbol, size in symbols.items()
            ]
            assemble(folder, member, "\n".join([*lines, ".bss\n.zero 900000"]))
            run(folder, "ar", "rc", archive, f"{member}.pic.o")
    (folder / "contents.json").write_text(contents.dump())
    assemble(folder, "seal", '.section .rodata\n.incbin "contents.json"\n.byte 0')
    run(folder, "ar", "rc", "libdemo_seal.lo", "seal.pic.o")
    inputs = ["--whole-archive", "libdemo_seal.lo", *code]
    run(folder, linker, "-shared", "-Map=link.map", "-o", "unstripped.so", *inputs)
    run(folder, "strip", "-o", "libdemo.so", "unstripped.so")
    return folder / "libdemo.so"
