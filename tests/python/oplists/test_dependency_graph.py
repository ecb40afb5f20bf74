"""PyTorch's dependency graph, in and out."""

import pytest
import yaml

from ptmobile.errors import InputError
from ptmobile.oplists import BASE, ROOT, dump_dependency_graph, read_dependency_graph


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "graph").write_text(content, encoding="utf-16")
        return read_dependency_graph(tmp_path / "graph", "deps.yaml")

    return read


def test_special_nodes_leaves_and_repeats(read):
    content = """\
- name: __BASE__
  depends:
  - name: aten::empty
- name: __ROOT__
  depends: [{name: aten::ones, path: [main, at::ones]}]
- name: aten::empty
- name: __BASE__
  depends:
  - name: aten::add.Tensor
"""
    assert read(content) == {
        BASE: {"aten::empty", "aten::add.Tensor"},
        ROOT: {"aten::ones"},
        "aten::empty": set(),
    }


def test_dump_is_sorted_and_reads_back(read):
    graph = {"aten::b": frozenset(), BASE: frozenset({"aten::b", "aten::a"})}
    dumped = dump_dependency_graph(graph)
    assert yaml.safe_load(dumped) == [
        {"name": "__BASE__", "depends": [{"name": "aten::a"}, {"name": "aten::b"}]},
        {"name": "aten::b", "depends": []},
    ]
    assert read(dumped) == graph
    assert read(dump_dependency_graph({})) == {}


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("", None, "is empty"),
        ("operators: {}\n", 1, "Make it a list"),
        ("- aten::add\n", 1, "Make it a mapping"),
        ("- name: aten::add\n  depend: []\n", 2, "Did you mean depends?"),
        ("- name: aten::add\n- depends: []\n", 2, "exactly one name"),
        ("- name: aten::add\n  name: aten::mul\n", 1, "exactly one name"),
        ("- name: aten::add\n  depends:\n  - name: __base__\n", 3, "not an operator name"),
    ],
)
def test_refusal(read, content, line, message):
    with pytest.raises(InputError) as raised:
        read(content)
    assert (raised.value.file, raised.value.line) == ("deps.yaml", line)
    assert message in str(raised.value)
