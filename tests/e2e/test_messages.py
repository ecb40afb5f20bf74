"""What a user reads when a build fails, from real builds that compile nothing."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from driver import bazel

PACKAGE = "//tests/failures:"
MODELS = "tests/models"

# For each target: the file, the cause and the fix.
FAILURES = {
    "fp16": (
        f"{MODELS}/fp16_linear/model.ptl",
        "_fp16, which only server backends implement; QNNPACK always refuses it",
        "quantize with dtype=torch.qint8",
    ),
    "lapack": (
        f"{MODELS}/lapack/model.ptl",
        "uses aten::linalg_inv, which needs LAPACK",
        "compute that value before export",
    ),
    "lfs_pointer": ("tests/failures/pointer.ptl", "Git LFS pointer", "git lfs pull"),
    "misspelt_list": (
        "tests/failures/misspelt.yaml:2",
        "has no operator aten::conv2b",
        "did you mean aten::conv2d",
    ),
    "misspelt_op": (
        f"the ops of {PACKAGE}misspelt_op",
        "has no operator aten::add.Tensro",
        "did you mean aten::add.Tensor",
    ),
    "no_torchvision": (
        f"{MODELS}/detector/model.ptl",
        "uses torchvision::nms, which neither PyTorch nor any library in deps defines",
        'add "@rules_pytorch_mobile//runtime/torchvision" to deps',
    ),
    "torchscript": (
        f"{MODELS}/convnet/model.pt",
        "is a torch.jit.save archive",
        "pt_mobile_model(src = ...), or save it with module._save_for_lite_interpreter",
    ),
    "training_prepacked": (
        f"{MODELS}/prepacked/model.ptl",
        "no gradient passes through a prepacked or quantized operator",
        "neither optimized nor frozen",
    ),
}
NEED_A_BACKEND = {
    "dynamic_int8": ("aten::quantized_lstm.input", "no_qnnpack"),
    "int8": ("quantized::conv2d.new", "no_qnnpack"),
    "prepacked": ("prepacked::conv2d_clamp_run", "no_xnnpack"),
}
RESEEDED = ["convnet", "prepacked"]
BUILD = ("build", "--keep_going", "--experimental_convenience_symlinks=ignore")


@dataclass
class Build:
    log: str
    succeeded: set[str]
    files: dict[str, Path]  # the outputs, by their path in the workspace
    mnemonics: set[str]  # of the actions that ran

    def message(self, file):
        """The cause and the fix of the one message about a file."""
        lines = self.log.splitlines()
        found = [n for n, line in enumerate(lines) if line.startswith(f"error: {file}: ")]
        assert len(found) == 1, self.log
        cause, fix = lines[found[0] : found[0] + 2]
        assert fix.startswith("  Fix: ")
        return cause, fix


def build(folder, targets, *options):
    report = folder / "events.json"
    result = bazel(
        *BUILD,
        f"--build_event_json_file={report}",
        "--nobuild_event_json_file_path_conversion",
        "--output_groups=selection",
        "--remote_download_all",  # Tests read intermediate files, which a cache hit leaves out.
        *options,
        *(PACKAGE + target for target in targets),
    )
    found = Build(result.stderr, set(), {}, set())
    for event in map(json.loads, report.read_text().splitlines()):
        if event.get("completed", {}).get("success"):
            found.succeeded.add(event["id"]["targetCompleted"]["label"].removeprefix(PACKAGE))
        for file in event.get("namedSetOfFiles", {}).get("files", ()):
            found.files[file["name"]] = Path(unquote(urlparse(file["uri"]).path))
        for kind in event.get("buildMetrics", {}).get("actionSummary", {}).get("actionData", ()):
            if int(kind.get("actionsExecuted", 0)):
                found.mnemonics.add(kind["mnemonic"])
    return found


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    libraries = [f"{prefix}{name}_library" for name in RESEEDED for prefix in ("", "reseeded_")]
    return build(tmp_path_factory.mktemp("default"), [*FAILURES, *NEED_A_BACKEND, *libraries])


@pytest.fixture(scope="module")
def without_backends(tmp_path_factory):
    targets = [*NEED_A_BACKEND, "convnet_library"]
    folder = tmp_path_factory.mktemp("without_backends")
    return build(folder, targets, "--config=no_xnnpack", "--config=no_qnnpack")


def outputs(built):
    """The folder of the package's outputs."""
    return built.files["tests/failures/convnet_library.yaml"].parent


@pytest.mark.parametrize("target", FAILURES)
def test_a_failure_gives_file_cause_and_fix(default, target):
    file, cause, fix = FAILURES[target]
    said = default.message(file)
    assert cause in said[0]
    assert fix in said[1]
    assert target not in default.succeeded
    assert not (outputs(default) / f"{target}.yaml").exists()


def test_failures_say_nothing_else_and_compile_nothing(default):
    assert default.log.count("\nerror: ") == len(FAILURES)
    assert "Traceback" not in default.log
    assert "CppCompile" not in default.mnemonics


def test_models_that_need_a_backend_pass_with_it(default):
    assert default.succeeded >= set(NEED_A_BACKEND), default.log


@pytest.mark.parametrize("name", RESEEDED)
def test_new_weights_give_the_same_plan(default, name):
    folder = outputs(default)
    models = [folder.parent / f"models/{prefix}{name}/model.ptl" for prefix in ("", "reseeded/")]
    plans = [folder / f"{prefix}{name}_library_plan.json" for prefix in ("", "reseeded_")]
    assert models[0].read_bytes() != models[1].read_bytes()
    assert plans[0].read_bytes() == plans[1].read_bytes()
    assert json.loads(plans[0].read_bytes())["files"]


@pytest.mark.parametrize("target", NEED_A_BACKEND)
def test_a_missing_backend_names_model_operator_and_config(without_backends, target):
    operator, config = NEED_A_BACKEND[target]
    cause, fix = without_backends.message(f"{MODELS}/{target}/model.ptl")
    assert f"uses {operator}," in cause
    assert f"--config={config}" in cause
    assert "drop that config" in fix
    assert not (outputs(without_backends) / f"{target}.yaml").exists()


def test_a_plain_model_needs_no_backend(without_backends):
    assert without_backends.succeeded == {"convnet_library"}
    assert "Traceback" not in without_backends.log


@pytest.fixture(scope="module")
def android_without_ndk():
    options = ["--nobuild", "--config=android_arm64", "--repo_env=ANDROID_NDK_HOME="]
    return bazel(*BUILD, *options, "//tests/analysis:library", "//tests/analysis:model_test")


def test_android_without_an_ndk_is_one_message(android_without_ndk):
    assert android_without_ndk.returncode != 0
    log = android_without_ndk.stderr
    assert log.count("ANDROID_NDK_HOME is not set") == log.count("install the Linux NDK") == 1
