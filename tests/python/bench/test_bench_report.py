"""Results, and the tables, page and chart that are made of them."""

import shutil
from xml.etree import ElementTree

import pytest

from bootstrap import pins
from dev.benchmark import chart, report, tables, units
from dev.benchmark.results import Results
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


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"figures": {"a": "b"}, "machines": []}'])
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


@pytest.mark.parametrize("name", tables.BLOCKS)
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


def test_the_real_page_takes_every_table(results, tmp_path):
    shutil.copy(pins.PROJECT / "docs/performance.md", tmp_path)
    results.replace("size/transformer/traced", {"stripped": 7_770_000, "compressed": 1_110_000})
    report.write(results, tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "| Transformer | Traced, with dtypes | 7.77 MB | 1.11 MB |" in page
    assert (tmp_path / "images/performance.svg").read_text() == chart.draw(results)


def test_what_was_not_measured_again_stays(results, tmp_path):
    page, image = tmp_path / "performance.md", tmp_path / "images/performance.svg"
    names = ["machine", *tables.BLOCKS]
    page.write_text("".join(f"<!-- benchmark:{n} --><!-- /benchmark:{n} -->\n" for n in names))
    results.replace("size/mobilenet_v2/traced", {"stripped": 1e6})
    report.write(results, tmp_path)
    assert all(block(results) in page.read_text() for block in tables.BLOCKS.values())
    before = page.read_text(), image.read_text()

    later = Results(machine="a server")
    report.write(later, tmp_path)
    assert (page.read_text(), image.read_text()) == before

    later.replace("scale/200", {"codegen/reads": 200})
    report.write(later, tmp_path)
    assert "| Reads | 200 |" in page.read_text()
    assert tables.BLOCKS["size"](results) in page.read_text()
    assert "Measured on: a laptop; a server." in page.read_text()
    assert image.read_text() == before[1]

    later.replace("size/mobilenet_v2/traced", {"stripped": 2e6})
    report.write(later, tmp_path)
    assert "Measured on: a server." in page.read_text()
    assert "2.00 MB" in image.read_text()


def test_a_row_is_not_replaced_by_one_with_fewer_figures(results, tmp_path):
    shutil.copy(pins.PROJECT / "docs/performance.md", tmp_path)
    results.replace("speed/transformer", {"ours/1/load_ms": 40, "standard/1/load_ms": 50})
    report.write(results, tmp_path)

    later = Results(machine="a laptop")
    later.replace("speed/transformer", {"ours/1/load_ms": 41})
    later.replace("speed/mobilenet_v2", {"ours/1/load_ms": 42, "traced/1/load_ms": 60})
    report.write(later, tmp_path)
    page = (tmp_path / "performance.md").read_text()
    assert "| Load | 40.0 ms | 50.0 ms | 0.80 |" in page
    assert "| Load | 42.0 ms | 60.0 ms | 0.70 |" in page


def test_bars_are_in_proportion_and_only_for_what_was_measured(results):
    results.replace("size/mobilenet_v2/traced", {"stripped": 1e6})
    results.replace("baseline/traced", {"stripped": 4e6})
    svg = ElementTree.fromstring(chart.draw(results))
    _, ours, theirs = svg.iter(SVG + "rect")
    assert float(theirs.get("width")) == 4 * float(ours.get("width"))
    texts = [text.text for text in svg.iter(SVG + "text")]
    assert {"1.00 MB", "4.00 MB"} <= set(texts)
    assert texts.count("not run") == 10
