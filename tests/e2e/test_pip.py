"""The `pt` command installs with pip, and works away from the source tree."""

import shutil
import sys
import zipfile

import pytest
from driver import PROJECT, commit_copy, run

from ptmobile.builder import folders, workspace

MODEL = PROJECT / "tests/python/models/fixtures/methods.ptl"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pt_installs(source, tmp_path):
    repository = commit_copy(tmp_path / "repository")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, pt = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/pt"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (wheel,) = tmp_path.glob("*-py3-none-any.whl")
        with zipfile.ZipFile(wheel) as archive:
            assert all(name.startswith(("ptmobile/", "rules_")) for name in archive.namelist())
        run(pip, "install", wheel)
    else:
        run(pip, "install", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)

    packages = {line.partition("==")[0] for line in run(pip, "list", "--format=freeze").split()}
    names = {name.lower().replace("_", "-") for name in packages}
    assert names - {"pip", "setuptools"} == {"flatbuffers", "pyyaml", "rules-pytorch-mobile"}
    run(pt, "select", MODEL, "-o", "selection.yaml", cwd=tmp_path)
    assert "will run" in run(pt, "diff", "selection.yaml", MODEL, cwd=tmp_path)
    assert "aten::relu" in run(pt, "why", "aten::clamp_min", MODEL, cwd=tmp_path)
    (package,) = tmp_path.glob("venv/lib/*/site-packages/ptmobile")
    data = ["report/page.html", "report/page.css", "report/page.js"]
    index = (PROJECT / "third_party/pytorch/index").glob("*.json")
    data += ["data/toolchains/platforms.bzl"]
    data += [f"data/{file.relative_to(PROJECT)}" for file in index]
    assert all((package / file).is_file() for file in [*data, "data/buck/defs.bzl"])

    # It carries the very rules that a checkout's `pt build` would drive.
    run(pt, "build", MODEL, "--eject", "ejected", cwd=tmp_path)
    carried = folders.files_in(tmp_path / "ejected" / workspace.RULES)
    assert {f"{workspace.RULES}/{path}": file.read_bytes() for path, file in carried.items()} == {
        path: file.read_bytes() for path, file in workspace.rules().items()
    }
