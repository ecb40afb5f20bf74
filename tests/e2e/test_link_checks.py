"""Real builds of runtimes that `bazel test` has compiled already."""

import shutil
from functools import partial

import pytest
from driver import PROJECT, bazel, spawns

build = partial(bazel, "build")


def test_two_runtimes_in_one_binary_fail_to_link_and_say_what_to_do():
    result = build("//tests/clients:two_runtimes")

    assert result.returncode != 0
    # lld picks which duplicates to report, and their order, anew in each run.
    errors = result.stderr.split("duplicate symbol: ")[1:]
    assert errors, result.stderr
    for error in errors:
        for library in ("entry_points", "prepacked"):
            assert f"runtimes_in_one_binary__merge_their_registries/lib{library}_" in error


@pytest.mark.full
def test_each_custom_name_is_checked_in_optimised_code():
    assert build("//tests/custom:twice_plan").returncode == 0
    assert "uses brief::thrice, which neither" in build("//tests/custom:thrice_plan").stderr


@pytest.fixture
def package():
    """A package of the checkout, whose model is a source file that a test can replace."""
    folder = PROJECT / "tests/scratch"
    folder.mkdir(exist_ok=True)
    (folder / "BUILD.bazel").write_text(
        'load("//rules:defs.bzl", "pt_selective_library")\n'
        'pt_selective_library(name = "library", models = ["model.ptl"], tags = ["manual"])\n'
    )
    yield folder
    shutil.rmtree(folder)


def test_new_weights_rerun_only_the_reading_of_that_model(package, tmp_path):
    assert (
        build("//tests/models:prepacked.ptl", "//tests/models:reseeded/prepacked.ptl").returncode
        == 0
    )
    models = PROJECT / "bazel-bin/tests/models"
    before, after = ((models / f"{p}prepacked/model.ptl").read_bytes() for p in ("", "reseeded/"))
    assert before != after

    (package / "model.ptl").write_bytes(before)
    assert build("//tests/scratch:library").returncode == 0
    (package / "model.ptl").write_bytes(after)
    log = tmp_path / "log.json"
    assert build("//tests/scratch:library", f"--execution_log_json_file={log}").returncode == 0

    assert [spawn["mnemonic"] for spawn in spawns(log)] == ["PtRead"]


def test_a_library_has_a_report_and_its_symbols():
    result = build("//tests/selective:prepacked", "--output_groups=report,selection,symbols")

    assert result.returncode == 0, result.stderr
    outputs = PROJECT / "bazel-bin/tests/selective"
    assert "prepacked::conv2d_clamp_run" in (outputs / "prepacked.html").read_text()
    assert "prepacked::conv2d_clamp_run" in (outputs / "prepacked.yaml").read_text()
    assert b"xnn_init_f32_gemm" in (outputs / "prepacked_symbols/libprepacked.so").read_bytes()
