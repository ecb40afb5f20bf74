"""Results, and the tables, page and chart that are made of them."""

import re
from xml.etree import ElementTree

import pytest

from bootstrap import pins
from dev.benchmark import chart, report, tables, units
from dev.benchmark.results import PUBLISHED, Results
from ptmobile.errors import InputError

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results.json", "a laptop")


def test_a_group_is_replaced_whole_and_others_stay(results, tmp_path):
    results.replace("speed/net", {"ours": 1, "standard": 2})
    results.replace("speed/net_int8", {"ours": 3})
    later = Results(tmp_path / "results.json", "a server")
    later.replace("speed/net", {"ours": 4})
    kept = Results(tmp_path / "results.json", "a reader")
    assert [kept.get(f"speed/{key}") for key in ("net/ours", "net_int8/ours")] == [4, 3]
    assert kept.get("speed/net/standard") is None
    assert kept.machines == ["a laptop", "a server"]
    later.replace("speed", {})
    assert later.machines == []


@pytest.mark.parametrize("text", ["", "[]", '{"g": {"figures": {"a": "b"}, "machine": ""}}'])
def test_damaged_results_are_refused(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match="is not a file of results"):
        Results(tmp_path / "results.json", "a laptop")


def test_units():
    assert units.megabytes(1_234_567) == "1.23 MB"
    assert units.memory(1000) == "1.0 MB"
    assert [units.milliseconds(x) for x in (0.1234, 1.234, 30.64)] == [
        "0.123 ms",
        "1.23 ms",
        "30.6 ms",
    ]
    assert [units.duration(x) for x in (0, 119, 150)] == ["0 s", "119 s", "2.5 min"]
    assert units.count(0) == "0"
    assert {units.ratio(None, 1), units.ratio(1, None), units.ratio(1, 0)} == {"not run"}


@pytest.mark.parametrize(
    "name", sorted(tables.BLOCKS.keys() - {"eigen", "machine", "scale", "summary"})
)
def test_what_was_not_measured_is_not_run(results, name):
    _, rule, *rows = (line.split("|")[1:-1] for line in tables.BLOCKS[name](results).splitlines())
    cells = {cell for row in rows for cell, align in zip(row, rule, strict=True) if ":" in align}
    assert cells == {" not run "}


def test_speed_ratio_is_ours_over_the_models_baseline(results):
    figures = {"ours/2/latency_ms": 15, "standard/2/latency_ms": 20, "traced/2/latency_ms": 30}
    results.replace(
        "speed/mobilenet_v2", figures | {"ours/1/load_ms": 40, "plain/2/latency_ms": 33}
    )
    results.replace("speed/transformer", figures)
    table = tables.BLOCKS["speed"](results)
    assert table.count("| Latency, 2 threads | 15.0 ms | 20.0 ms | 0.75 |") == 1
    assert table.count("| Latency, 2 threads | 15.0 ms | 30.0 ms | 0.50 |") == 1
    assert "| Plain loader, 2 threads | 33.0 ms | 30.0 ms | 1.10 |" in table
    assert "| MobileNetV2 | traced | Load | 40.0 ms | not run | not run |" in table


def test_a_cold_build_with_tracing_needs_both_builds(results):
    results.replace("build/mobilenet_v2", {"untraced/seconds": 300, "traced/seconds": 180})
    results.replace("baseline/standard", {"seconds": 2400})
    table = tables.BLOCKS["cold"](results)
    assert "| Cold build, untraced | 5.0 min | 40.0 min | 8.00 |" in table
    assert "| Cold build with tracing | 8.0 min | not run | not run |" in table
    results.replace("baseline/traced", {"seconds": 1920})
    assert "| 8.0 min | 72.0 min | 9.00 |" in tables.BLOCKS["cold"](results)
    assert "| 8.0 min | 32.0 min | 4.00 |" in tables.BLOCKS["cold"](results)


START, END = "<!-- benchmark:a -->", "<!-- /benchmark:a -->"


def test_only_what_is_between_markers_changes():
    once = report.rewrite(f"before\n{START}\nold\n{END}\nafter\n", {"a": r"new \1"}, "page.md")
    assert once == f"before\n{START}\n\nnew \\1\n\n{END}\nafter\n"
    assert report.rewrite(once, {"a": r"new \1"}, "page.md") == once


@pytest.mark.parametrize(
    "text", ["", START, END + START, (START + END) * 2, f"{START}<!-- benchmark:b -->{END}"]
)
def test_bad_markers_are_refused(text):
    with pytest.raises(InputError, match=r"page\.md: has no one place for the table `a`"):
        report.rewrite(text, {"a": "new"}, "page.md")


def test_the_docs_show_the_committed_results():
    rendered = report.render(Results(PUBLISHED), pins.PROJECT)
    stale = [path.name for path, text in rendered.items() if path.read_text() != text]
    assert not stale, "run: tools/benchmark report"


def test_a_page_keeps_no_figure_that_the_results_lack(results):
    results.replace("size/mobilenet_v2/traced", {"stripped": 7_770_000})
    for path, text in report.render(results, pins.PROJECT).items():
        cells = set(re.findall(r"\| ([\d.]+ (?:MB|ms|min|s)) ", text))
        assert cells == ({"7.77 MB"} if path.suffix == ".md" else set())


def test_the_page_says_whether_the_baseline_had_eigen(results):
    results.replace("baseline/standard", {"eigen": 1})
    assert "has Eigen" in tables.BLOCKS["eigen"](results)
    results.replace("baseline/traced", {"eigen": 0})
    assert "(traced) are from a build without Eigen" in tables.BLOCKS["eigen"](results)


def raced(results, model, threads=1, figure="ms", **figures):
    results.replace(f"peers/{model}/{threads}", {f"{k}/{figure}": v for k, v in figures.items()})


def test_the_ratio_is_to_the_faster_peer_that_ran(results):
    assert "not been measured" in report.BLOCKS["peers"](results)
    raced(results, "resnet18", ours=30, executorch=20, onnxruntime=40)
    raced(results, "lstm", ours=2, onnxruntime=4)
    raced(results, "minilm", ours=50)
    assert report.BLOCKS["peers"](results).splitlines()[2:] == [
        "| ResNet-18 | 30.0 ms | 20.0 ms | 40.0 ms | 1.50 |",
        "| MiniLM-L6 | 50.0 ms | not run | not run | not run |",
        "| LSTM | 2.00 ms | not run | 4.00 ms | 0.50 |",
    ]


def test_the_standing_names_all_that_is_behind(results):
    raced(results, "resnet18", ours=20, executorch=10)
    raced(results, "lstm", ours=1, onnxruntime=8)
    raced(results, "distilgpt2", ours=30, onnxruntime=10)
    raced(results, "lstm", 2, ours=1, onnxruntime=1)
    raced(results, "vit_tiny", figure="added_kb", ours=12, onnxruntime=10)
    raced(results, "bert", ours=4, onnxruntime=1)
    raced(results, "vit", ours=1, onnxruntime=1)
    one, two, memory, architectures = report.BLOCKS["standing"](results).splitlines()
    assert "0.50 times as long" in one
    assert one.endswith("for distilgpt2 per token (3.00) and ResNet-18 (2.00).")
    assert two.endswith("for no model.")
    assert memory.endswith("for ViT-Tiny (1.20).")
    assert "the mean is 2.00" in architectures
    assert architectures.endswith("slower for 1, and our worst is `bert` (4.00).")


def test_bars_are_in_proportion_and_only_for_what_was_measured(results):
    raced(results, "lstm", ours=1, onnxruntime=4)
    svg = ElementTree.fromstring(chart.draw(results))
    _, ours, theirs = svg.iter(SVG + "rect")
    assert float(theirs.get("width")) == 4 * float(ours.get("width"))
    assert {"1.00 ms", "4.00 ms", "not run"} <= {text.text for text in svg.iter(SVG + "text")}
