"""From `pip install` to programs that GCC builds against a kit, with no Bazel file in sight."""

import json
import shutil
import struct
import sys

import pytest
from buck import Package
from driver import PROJECT, call, commit_copy, run, succeeded

pytestmark = pytest.mark.full

SOURCES = PROJECT / "tests/e2e/cmake_project"
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror"
# Eager PyTorch's input and output. The eight floats end each file.
X, Y = (
    struct.unpack("8f", (PROJECT / "tests/consumer" / name).read_bytes()[-32:])
    for name in ("x.npy", "y.npy")
)


def assert_matches_eager(program, model, **options):
    printed = succeeded(call(program, model, *X, **options)).stdout
    assert list(map(float, printed.split())) == pytest.approx(Y, rel=1e-4)


def copy_models(folder):
    for name in ("model.ptl", "model.pt2", "x.npy", "y.npy"):
        shutil.copy(PROJECT / "tests/consumer" / name, folder)
    return folder


@pytest.fixture(scope="module")
def pt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    repository = commit_copy(folder / "repository")
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "wheel", "--no-deps", "--wheel-dir", folder, repository)
    run(folder / "venv/bin/pip", "install", *folder.glob("*.whl"))
    shutil.rmtree(repository)
    return folder / "venv/bin/pt"


@pytest.fixture(scope="module")
def kit(pt, tmp_path_factory):
    """It has been moved since it was built."""
    folder = copy_models(tmp_path_factory.mktemp("project"))
    words = ["model.ptl", "--inputs", "x.npy", "--expected", "y.npy", "-o", "out", "--json"]
    (model,) = json.loads(run(pt, "build", *words, cwd=folder))["models"]
    assert model["traced"] and model["matched"] == 1
    return (folder / "out").rename(folder / "moved kit")


def test_a_cmake_project_matches_eager_pytorch_in_c_and_in_cxx(kit, tmp_path):
    settings = {"C_COMPILER": "gcc", "CXX_COMPILER": "g++", "PREFIX_PATH": kit, "C_STANDARD": 11}
    # Otherwise the kit's headers count as the system's, whose warnings are hidden.
    settings |= {"C_FLAGS": STRICT, "CXX_FLAGS": STRICT, "NO_SYSTEM_FROM_IMPORTED": "ON"}
    options = (f"-DCMAKE_{name}={value}" for name, value in settings.items())
    run("cmake", "-S", SOURCES, "-B", tmp_path, *options)
    run("cmake", "--build", tmp_path)

    for program in (tmp_path / "app_c", tmp_path / "app_cxx"):
        assert_matches_eager(program, kit / "models/model.ptl")
        refused = call(program, SOURCES / "app.c", *X)
        assert refused.returncode == 1 and refused.stderr.startswith(f"error: {SOURCES}/app.c: ")
    failed = call(tmp_path / "app_cxx", kit / "models/model.ptl", 1, 2, 3)
    assert failed.returncode == 1 and "must match the size" in failed.stderr


def test_the_c_api_adds_no_operator(kit):
    selection = (kit / "selection.yaml").read_text()

    assert "model.ptl" in selection and "//runtime/c" not in selection


def test_pkg_config_serves_a_program_with_another_string_abi(kit, tmp_path):
    shutil.copytree(kit, tmp_path / "kit")
    flags = run("pkg-config", "--cflags", "--libs", tmp_path / "kit/lib/pkgconfig/ptmobile.pc")
    own = ["-std=c++17", "-D_GLIBCXX_USE_CXX11_ABI=0", "-static-libstdc++"]
    run("g++", *own, SOURCES / "app.cc", *flags.split(), "-o", tmp_path / "app")

    found = {"LD_LIBRARY_PATH": str(tmp_path / "kit/lib")}
    assert_matches_eager(tmp_path / "app", kit / "models/model.ptl", settings=found)
    assert call(tmp_path / "app", "absent.ptl", 1, settings=found).returncode == 1


def test_an_exported_program_is_converted_and_tested_on_its_own_example(pt, tmp_path):
    printed = run(pt, "build", "model.pt2", "-o", "out", cwd=copy_models(tmp_path))
    assert "converted, traced; 1 call ran and matched" in printed

    out = tmp_path / "out"
    flags = [f"-I{out}/include", out / "lib/libptmobile.so", f"-Wl,-rpath,{out}/lib"]
    run("gcc", SOURCES / "app.c", *flags, "-o", tmp_path / "app")
    assert_matches_eager(tmp_path / "app", out / "models/model.ptl")


def test_a_wrong_result_is_one_message_and_no_kit(pt, tmp_path):
    words = ["model.ptl", "--inputs", "x.npy", "--expected", "x.npy", "-o", "out"]
    result = call(pt, "build", *words, cwd=copy_models(tmp_path))

    assert result.returncode == 2 and result.stderr.count("error: ") == 1
    assert "error: model.ptl: fails on the library" in result.stderr
    assert "ERROR" not in result.stderr and not (tmp_path / "out").exists()


def test_a_kit_needs_a_header_to_call_it_through(pt, tmp_path):
    result = call(pt, "build", "model.ptl", "--export=api", "-o", "out", cwd=copy_models(tmp_path))

    assert result.returncode == 2 and "Fix: add --export c" in result.stderr


def test_the_commands_of_the_buck_macros_give_a_program_that_passes(pt, tmp_path):
    text = """
pt_op_registry(
    name = "ops", models = ["model.ptl"],
    inputs = {"model.ptl": ["x.npy"]}, expected = {"model.ptl": ["y.npy"]},
)
pt_selective_library(name = "model_lib", registry = ":ops")
"""
    package = Package(copy_models(tmp_path), text, pt)
    run("g++", "-std=c++17", SOURCES / "app.cc", *package.flags("model_lib"), "-o", tmp_path / "a")

    assert_matches_eager(tmp_path / "a", package.path(":model_lib_kit[models]") / "ops/model.ptl")
