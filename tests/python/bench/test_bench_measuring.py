"""How the benchmark orders, counts and keeps its measurements."""

import json
import os
import random
import zipfile
from pathlib import Path

import pytest

from dev.benchmark import baseline, build_time, main, module, process, size, timing
from dev.benchmark.subjects import BUILD_STEPS
from dev.benchmark.timing import Contender
from ptmobile.errors import InputError


def test_each_round_runs_all_and_starts_one_further_on():
    assert "".join(timing.interleave("abc", 4)) == "abc" + "bca" + "cab" + "abc"


def test_medians_leave_out_the_first_round_and_unknown_figures():
    latencies = {"a": [20, 3, 900, 1], "b": [50, 5, 7, 6]}
    order = []

    def run(contender, calls):
        name = contender.executable.name
        order.append(f"{name}{calls}")
        latency = latencies[name].pop(0)
        return {"latency_ms": latency, "load_ms": 2, "peak_rss_kb": -1, "load_rss_kb": -1}

    contenders = {name: Contender(Path(name), Path()) for name in latencies}
    figures = timing.compare(contenders, 3, run)
    assert figures == {"a/latency_ms": 3, "a/load_ms": 2, "b/latency_ms": 6, "b/load_ms": 2}
    assert " ".join(order) == "a1 b1 a10 b10 b10 a10 a10 b10"


def test_compressed_size_is_that_in_a_zip_file(tmp_path):
    library = tmp_path / "lib.so"
    library.write_bytes(bytes(random.Random(0).choices(range(16), k=50_000)))
    with zipfile.ZipFile(tmp_path / "app.apk", "w", zipfile.ZIP_DEFLATED) as apk:
        apk.write(library, "lib.so")
        in_apk = apk.getinfo("lib.so").compress_size
    assert size.sizes(library) == {"stripped": 50_000, "compressed": in_apk}


def test_only_compiles_that_start_a_process_count():
    def action(mnemonic, tid, ts):
        span = {"ph": "X", "name": "An action", "tid": tid, "ts": ts, "dur": 10}
        return span | {"cat": "action processing", "args": {"mnemonic": mnemonic}}

    def started(tid, ts):
        return {"ph": "X", "name": "subprocess.run", "tid": tid, "ts": ts, "dur": 5}

    compiled = [action("CppCompile", 1, 0), started(1, 2)]
    cached = [action("CppCompile", 2, 0), action("CppCompile", 1, 10)]
    linked = [action("CppLink", 1, 20), started(1, 20)]
    assert build_time.count_compiles([{"ph": "M"}, *compiled, *cached, *linked]) == 1


def test_cpu_time_includes_children_whatever_the_process_is_called():
    stat = "7 (java (a b)) S 1 7 7 0 -1 4194560 11 12 13 14 100 200 300 400 20 0"
    assert module.cpu_seconds(stat) == 1000 / os.sysconf("SC_CLK_TCK")


def test_each_build_step_makes_its_one_edit(tmp_path):
    root = module.create_module(tmp_path).workspace
    (root / "model.ptl").write_text("old")
    (root / "new_weights.ptl").write_text("new")
    seen = {
        step: (
            (root / "BUILD.bazel").read_text().count("tanh"),
            (root / "model.ptl").read_text(),
        )
        for step, _ in build_time.steps(root, "mobilenet_v2")
    }
    assert list(seen) == list(BUILD_STEPS)
    assert [added for added, _ in seen.values()] == [0, 0, 1, 2, 2, 2]
    assert [weights for _, weights in seen.values()] == ["old"] * 5 + ["new"]


def test_the_baseline_program_takes_only_defines_and_headers():
    command = "cxx -DA=1 '-I/a b' -isystem /c -O3 -Werror -std=gnu++17 -o x.o -c x.cpp"
    expected = ["cxx", "-DA=1", "-I/a b", "-isystem", "/c", "-std=gnu++17"]
    assert baseline.compiler_and_flags(command) == expected


def configured(build, exit_code):
    ninja = build / "its_ninja"
    ninja.write_text(f"#!/bin/sh\ntouch ran\nexit {exit_code}\n")
    ninja.chmod(0o755)
    (build / "CMakeCache.txt").write_text(f"A:BOOL=ON\nCMAKE_MAKE_PROGRAM:FILEPATH={ninja}\n")


def test_a_build_that_fails_still_adds_its_cost(tmp_path, monkeypatch):
    configured(tmp_path, 1)
    (tmp_path / "cost.json").write_text('{"cpu_seconds": 100}')
    monkeypatch.setattr(baseline, "_children_cpu_seconds", iter([5, 25]).__next__)
    with pytest.raises(InputError, match="its_ninja: failed with exit code 1"):
        baseline.compile_libraries(tmp_path)
    assert json.loads((tmp_path / "cost.json").read_text()) == {"cpu_seconds": 120}


def test_a_build_that_began_unrecorded_has_no_cost(tmp_path):
    configured(tmp_path, 0)
    baseline.compile_libraries(tmp_path)
    assert (tmp_path / "ran").exists()
    assert baseline.read_cost(tmp_path) is None


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(InputError, match="cmake: cannot be run"):
        process.run([tmp_path / "cmake"])


def test_sections_run_in_their_own_order():
    first, *_, last = main.parse([]).sections
    assert (first, last) == ("peers", "report")
    options = main.parse(["speed", "--rounds=3", "baseline", "traced"])
    assert (options.sections, options.variants) == (["baseline", "speed"], ["traced"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sise"], "no section is named sise"),
        (["traced"], "no section is named traced"),
        (["--models=alexnet"], "no model is named alexnet"),
        (["--parts=floats"], "no part is named floats"),
        (["peers", "--parts=int8", "--models=lstm"], "none of those models"),
        (["size", "--prepare"], "`peers` alone"),
        (["configs", "--models=transformer"], "configs measures only"),
        (["--rounds=0"], "at least 1"),
    ],
)
def test_bad_arguments_are_refused(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main.parse(arguments)
    assert message in capsys.readouterr().err
