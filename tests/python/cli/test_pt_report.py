"""The report and the size budget, on links of known sizes."""

import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from pt_support import CODE, LINKERS, TOOLS, contents_for, link

from ptmobile.binary import Piece, read_link_map
from ptmobile.report import size_budget

BOTH = ("methods.ptl", "prepacked.ptl")
HOSTILE = "<img src=x onerror=alert(1)><!--<script>$data \"'&amp;\u2028"


@pytest.fixture
def library(tmp_path):
    return link(tmp_path / "lib", contents_for(*BOTH))


def size_at(tree, *path):
    for name in path:
        (tree,) = (child for child in tree["children"] if child["name"] == name)
    return tree["bytes"]


def adds_up(tree):
    children = tree.get("children", [])
    total = sum(child["bytes"] for child in children)
    return not children or (total == tree["bytes"] and all(map(adds_up, children)))


@pytest.mark.parametrize("linker", LINKERS)
def test_bytes_go_to_components_files_operators_and_models(pt, tmp_path, linker):
    library = link(tmp_path / "lib", contents_for(*BOTH), linker)
    report = pt("report", library, *BOTH, "--link-map", "lib/link.map", "--json").json
    tree = report["tree"]
    assert tree["bytes"] == library.stat().st_size and adds_up(tree)
    native = "aten/src/ATen/native"
    relu = (f"{native}/Activation.cpp", "aten::relu", "at::native::relu")
    assert size_at(tree, "Kernels", *relu) == 7000
    assert size_at(tree, "Kernels", f"{native}/cpu/BinaryOpsKernel.cpp", "aten::mul") == 30000
    assert size_at(tree, "XNNPACK") == 11000
    assert size_at(tree, "Tensors and dispatcher", "c10/core/*") == 20000
    assert size_at(tree, "Your code", "libglue.a(jni)") == 3000
    costs = {cost["source"]: cost for cost in report["sources"]}
    assert costs["methods.ptl"]["only"] == 7000 + 30000
    assert costs["prepacked.ptl"]["only"] == 5000 + 11000
    assert costs["prepacked.ptl"]["whole"] == tree["bytes"] - 7000 - 30000 - 3000


def test_lld_maps_of_32_bit_targets_are_read(tmp_path):
    (tmp_path / "link.map").write_text(
        "     VMA      LMA     Size Align Out     In      Symbol\n"
        "     154      154       20     1 .rodata\n"
        "     154      154       20     1         <internal>:(.rodata.str1.1)\n"
        "   10174    10174       14     4 .text\n"
        "   10174    10174       10     4         my dir/liba.a(b.o):(.text._Z1fv)\n"
        "   10174    10174       10     1                 f()\n"
        "   20188    20188     1000     4 .bss\n"
        "   20188    20188     1000     4         my dir/liba.a(b.o):(.bss)\n"
    )
    assert read_link_map(tmp_path / "link.map") == [
        Piece(".rodata", "", "", "", 32),
        Piece(".text", "my dir/liba.a", "b.o", "_Z1fv", 16),
        Piece(".text", "", "", "", 4),
    ]


def test_what_two_models_share_is_neither_ones_alone(pt, library):
    arguments = ["methods.ptl", "methods.ff", "--link-map", "lib/link.map", "--json"]
    assert [cost["only"] for cost in pt("report", library, *arguments).json["sources"]] == [0, 0]


def test_a_stored_trace_counts_with_its_model(pt, library):
    roots = {name: {} for name in pt("ops", "methods.ptl", "--json").json["operators"]}
    Path("trace.yaml").write_text(json.dumps({"operators": roots, "kernel_metadata": {}}))
    arguments = [*BOTH, "--trace", "trace.yaml", "--link-map", "lib/link.map", "--json"]
    sources = pt("report", library, *arguments).json["sources"]
    assert [(cost["source"], cost["only"]) for cost in sources] == [
        ("methods.ptl", 37000),
        ("prepacked.ptl", 16000),
    ]


@pytest.mark.parametrize("file", ["libdemo.so", "unstripped.so"])
def test_a_library_and_its_selection_are_enough(pt, library, file):
    pt("select", *BOTH, "-o", "own.yaml")
    report = pt("report", library.with_name(file), "own.yaml", "--json").json
    assert adds_up(report["tree"]) and report["bytes"] == library.with_name(file).stat().st_size
    assert size_at(report["tree"], "Code", ".text") == 76000
    chains = {operator["name"]: operator["chain"] for operator in report["operators"]}
    assert chains["aten::clamp_min"] == ["methods.ptl", "aten::relu", "aten::clamp_min"]


def test_files_of_another_build_are_refused(pt, library, tmp_path):
    link(tmp_path / "other", contents_for(*BOTH), code={"libglue.a": CODE["libglue.a"]})
    pt("select", "methods.ptl", "-o", "other.yaml")
    assert pt("report", library, "--link-map", "other/link.map").refuses("does not match")
    assert pt("report", library, "--link-map", "other.yaml").refuses("is not a link map")
    assert pt("report", library, "other.yaml").refuses("is not the selection of")
    library.write_bytes(library.read_bytes()[:-200])
    assert pt("report", library).refuses("truncated or damaged")
    assert not Path("report.html").exists()


def test_the_build_step_writes_the_same_bytes_as_the_command(pt, library):
    pt("select", *BOTH, "-o", "own.yaml")
    assert pt("report", library, "own.yaml", *BOTH, "--link-map", "lib/link.map").code == 0

    def step(module, *arguments, seed="0"):
        environment = {**os.environ, "PYTHONPATH": str(TOOLS), "PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-m", module, *arguments], env=environment, check=True)

    for model in BOTH:
        step("ptmobile.steps", "read", model, "--name", model, "--out", f"{model}.json")
    lines = ["--library", str(library), "--link-map", "lib/link.map", "--selection", "own.yaml"]
    lines += ["--out", "step.html", "--needs", *(f"{model}.json" for model in BOTH)]
    Path("arguments").write_text("\n".join(lines) + "\n")
    for seed in ("1", "2"):
        step("ptmobile.report", "@arguments", seed=seed)
        assert Path("step.html").read_bytes() == Path("report.html").read_bytes()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def hostile_page(pt, library):
    model = Path(f"{HOSTILE}</script>.ptl")
    model.parent.mkdir()
    shutil.copy("methods.ptl", model)
    pt("report", library.rename(f"{HOSTILE}.so"), model, "--link-map", "lib/link.map")
    return Path("report.html").resolve()


def test_the_page_loads_nothing_and_names_stay_text(hostile_page):
    text = hostile_page.read_text()
    page = Page(text)
    assert page.tags.count("script") == 2 and "img" not in page.tags
    assert not page.attributes & {"src", "href", "onerror"}
    assert not re.search(r"https?:|url\(|@import|innerHTML", text)
    (data,) = (json.loads(text) for text in page.texts if text.startswith('{"library"'))
    assert data["sources"][0]["source"] == f"{HOSTILE}</script>.ptl"


# The first two let a page read the one that it frames, and print it. The rest keep Firefox offline.
PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "security.fileuri.strict_origin_policy": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
FRAME = """<iframe src="{}" width="1200" height="800"
onload="dump(`<drawn>${{this.contentDocument.body.outerHTML}}</drawn>`)"></iframe>"""


@pytest.mark.full
def test_a_browser_draws_the_page(hostile_page, tmp_path):
    if not (browser := shutil.which("firefox")):
        pytest.skip("needs firefox, which `tools/test --full` installs")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    (frame := tmp_path / "frame.html").write_text(FRAME.format(hostile_page.as_uri()))
    # Firefox exits once it has taken the screenshot.
    flags = ["--headless", "--profile", profile, "--screenshot", tmp_path / "page.png"]
    libraries = Path(browser).parents[1] / "lib"  # conda-forge's build does not look there itself.
    environment = os.environ | {"HOME": str(profile), "LD_LIBRARY_PATH": str(libraries)}
    output = subprocess.check_output(
        [browser, *flags, frame.as_uri()], env=environment, timeout=300
    )
    [dom] = re.findall("<drawn>(.*)</drawn>", output.decode(), re.DOTALL)
    page = Page(dom)
    assert {f"{HOSTILE}.so", f"{HOSTILE}</script>.ptl", "aten::relu"} <= set(page.texts)
    assert "img" not in page.tags
    assert 'class="tile opens"' in dom


def test_the_budget_is_inclusive_and_a_failure_names_the_largest(library, capsys):
    def check(budget, *libraries):
        arguments = [*libraries, "--link-map", library.with_name("link.map"), "--max-bytes", budget]
        return size_budget.main(list(map(str, arguments))), capsys.readouterr().out

    size = library.stat().st_size
    line = f"{library}: {size:,} bytes, 0 under the budget of {size:,}\n"
    assert check(size, library) == (0, line)
    code, text = check(size - 1, library)
    assert code == 1 and "1 over the budget" in text
    assert re.search(r"Largest files:\n +30,000 .*native/cpu/BinaryOpsKernel.cpp", text)
    assert check(size, library, library.with_name("unstripped.so"))[0] == 1
    assert check(size, library.with_name("absent.so")) == (2, "")
