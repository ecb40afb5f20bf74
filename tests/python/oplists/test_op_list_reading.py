"""Every form of an operator list, as tools write it and as people save it."""

import codecs
import json
import os
import pprint

import pytest
import yaml

from ptmobile.errors import InputError
from ptmobile.oplists import (
    OperatorEntry,
    OpList,
    document,
    dump_op_list,
    nearest_names,
    pasted,
    read_op_list,
    text,
)

NAMES = ["aten::add.Tensor", "aten::relu"]
FROM_NAMES = OpList(
    {
        "aten::add.Tensor": OperatorEntry(True, False, False),
        "aten::relu": OperatorEntry(True, False, True),
    }
)
TRACE = """\
# caf\u00e9
include_all_non_op_selectives: false
build_features: []
operators:
  aten::add.Tensor:
    is_used_for_training: false
    is_root_operator: true
    include_all_overloads: false
  aten::empty:
    is_root_operator: false
    debug_info: [model@v1]
kernel_metadata:
  add_stub:
  - Float
  - Long
custom_classes: !!set
  Conv2dOpContext: null
"""
FROM_TRACE = OpList(
    operators={
        "aten::add.Tensor": OperatorEntry(True, False, False),
        "aten::empty": OperatorEntry(False, True, True, ("model@v1",)),
    },
    kernel_dtypes={"add_stub": frozenset({"Float", "Long"})},
    custom_classes=frozenset({"Conv2dOpContext"}),
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "list"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_op_list(path, "ops.yaml")

    return read


@pytest.mark.parametrize(
    "content",
    [
        yaml.dump(NAMES),
        yaml.dump(NAMES, explicit_start=True, explicit_end=True, version=(1, 1)),
        yaml.dump(set(NAMES)),
        json.dumps(NAMES),
        json.dumps(NAMES, indent="\t"),
        repr(NAMES),
        repr(set(NAMES)),
        repr(tuple(NAMES)),
        repr(frozenset(NAMES)),
        pprint.pformat(NAMES, width=10),
        "\n".join(NAMES),
        " ".join(NAMES),
        ",".join(NAMES),
        ";".join(NAMES) + ";",
        "'aten::add.Tensor',\n'aten::relu',\n",
        "[\u2018aten::add.Tensor\u2019,\u00a0\u201caten::relu\u201d]",
        f">>> torch.jit.export_opnames(model)\n{NAMES}\n>>> ",
        f"In [3]: torch.jit.export_opnames(model)\nOut[3]: {NAMES}",
        f"```python\n{NAMES}\n```\n",
        "# it's a note: yes\n\n- aten::relu  # [why\n- aten::add.Tensor\n\n- aten::relu\n",
    ],
)
def test_list_forms(read, content):
    assert read(content) == FROM_NAMES


@pytest.mark.parametrize("content", ["[]", "set()", "{}", "operators: {}", "kernel_metadata: []"])
def test_no_operators(read, content):
    assert read(content) == OpList()


SAVES = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "crcrlf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: text.encode("cp1252"),
    "trailing-blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "fenced": lambda text: ("```yaml\n" + text.partition("\n")[2] + "```").encode(),
    "slash-comment": lambda text: text.replace("#", "//").encode(),
    "joined": lambda text: text.encode("utf-8-sig") * 2,
    "two-documents": lambda text: f"{text}---\n{text}".encode(),
}


@pytest.mark.parametrize("save", SAVES)
def test_ways_of_saving(read, save):
    trace, names = read(SAVES[save](TRACE)), read(SAVES[save]("# caf\u00e9\n" + yaml.dump(NAMES)))
    assert (trace, names) == (FROM_TRACE, FROM_NAMES)
    assert [entry.line for entry in trace.operators.values()] == [5, 9]
    assert [entry.line for entry in names.operators.values()] == [2, 3]


@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_dict_form_as_json(read, style):
    assert read(json.dumps(yaml.safe_load(TRACE), default=list, **style)) == FROM_TRACE


def test_quotes_and_spaces_of_a_code_page(read):
    assert read("[\u2018aten::add.Tensor\u2019,\u00a0aten::relu]".encode("cp1252")) == FROM_NAMES


def test_a_file_name_that_is_not_utf8(read):
    written = dump_op_list(OpList(debug_info=(os.fsdecode(b"caf\xe9.ptl"),)))
    assert read(written).debug_info == ("caf\\udce9.ptl",)


def test_json_escapes(read):
    notes = ("\\ud83d\\ude00", "\U0001f600")
    assert read(json.dumps({"debug_info": notes})).debug_info == notes


def test_repeated_keys_merge(read):
    entry = "  aten::add: {is_root_operator: %s, is_used_for_training: no, debug_info: [%s]}\n"
    content = "operators:\n" + entry % ("true", "b") + entry % ("false", "a")
    assert read(content).operators == {"aten::add": OperatorEntry(True, False, True, ("a", "b"))}


def test_anchors_and_merge_keys(read):
    content = """\
operators:
  aten::a: &flags {is_root_operator: false, is_used_for_training: true}
  aten::b: *flags
  aten::c: {<<: *flags, is_used_for_training: false}
  aten::d:
"""
    assert read(content).operators == {
        "aten::a": OperatorEntry(False, True, True),
        "aten::b": OperatorEntry(False, True, True),
        "aten::c": OperatorEntry(False, False, True),
        "aten::d": OperatorEntry(True, True, True),
    }


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("# nothing\n", None, "is empty"),
        (b"PK\3\4\0\0", None, "is a model"),
        ("version https://git-lfs.github.com/spec/v1\n", None, "Git LFS"),
        (codecs.BOM_UTF16_LE + b"a", None, "is empty"),
        ("- aten::add\n- aten::\0", 2, "control character"),
        ("- aten::add\n- relu\n", 2, "such as aten::relu."),
        ("torch.ops.aten.mul.Tensor\n", 1, "such as aten::mul.Tensor."),
        ("- aten:mul\n", 1, "such as aten::mul."),
        ("- aten::a<b>\n", 1, "is not an operator name"),
        ("['aten::add',\n 'aten::m", 2, "is not an operator name"),
        ("\n['aten::add',\n 'aten::mul'", 2, "is never closed"),
        ("'aten::add',\n 'aten::mul']", 2, "closes nothing"),
        ("['aten::add',\n ...]", 2, "cut short"),
        ("- name: aten::add\n  depends: []\n", 1, "is a dependency graph"),
        ("\noperator:\n  aten::add: {}\n", 2, "Did you mean operators?"),
        ("operators:\n  aten::add:\n    is_root: true\n", 3, "unknown key 'is_root'"),
        ("operators:\n  aten::add:\n    is_root_operator: 'true'\n", 3, "true or false"),
        ("operators:\n  aten::add:\n    name: aten::mul\n", 3, "has the name 'aten::mul'"),
        ("operators:\n- aten::add\n", 2, "operators is a list"),
        ("operators:\n  add: {}\n", 2, "such as aten::add."),
        ("operators:\n\taten::add: {}\n", 2, "not valid YAML"),
        ("include_all_operators: 1\n", 1, "true or false"),
        ("custom_classes: Foo\n", 1, "Make it a list"),
        ("custom_classes:\n- a;b\n", 2, "is not a name"),
        ("kernel_metadata:\n  add: [float]\n", 2, "such as Float"),
        ("kernel_metadata:\n  'a\"b': [Float]\n", 2, "is not a kernel tag"),
        ("et_kernel_metadata:\n  aten::add: [v1]\n", 2, "ExecuTorch"),
        ("debug_info: !!python/object/apply:os.getcwd []\n", 1, "YAML tag"),
        ("debug_info: &a [*a]\n", 1, "no earlier, complete value"),
        pytest.param("debug_info: " + "[" * 40, 1, "limit of 32 levels", id="deep"),
    ],
)
def test_refusal(read, content, line, message):
    with pytest.raises(InputError) as raised:
        read(content)
    assert (raised.value.file, raised.value.line) == ("ops.yaml", line)
    assert message in str(raised.value)


def test_alias_bomb(read):
    levels = [f"- &a{level + 1} [{f'*a{level}, ' * 10}]" for level in range(12)]
    with pytest.raises(InputError, match=f"{document.MAX_VALUES:,} values"):
        read("\n".join(["debug_info:", "- &a0 x", *levels]))


def test_long_list(read, monkeypatch):
    monkeypatch.setattr(pasted, "MAX_TOKENS", 100)
    with pytest.raises(InputError, match="limit of 100 names and separators"):
        read("aten::add\n" * 51)


def test_huge_file(read):
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read(b"#" * (text.MAX_BYTES + 1))


def test_paths_that_are_not_files(tmp_path):
    for path, cause in ((tmp_path, "Is a directory"), (tmp_path / "gone", "No such file")):
        with pytest.raises(InputError, match=cause):
            read_op_list(path)


KNOWN = [
    *("aten::add.Tensor", "aten::add.Scalar", "aten::add_.Tensor", "aten::abs", "aten::elu"),
    *("aten::relu", "aten::relu_", "aten::conv2d", "aten::conv3d", "quantized::conv2d"),
]


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("aten::rleu", "aten::relu"),
        ("aten::ReLU", "aten::relu"),
        ("aten::relu.default", "aten::relu"),
        ("aten::add.tensor", "aten::add.Tensor"),
        ("aten::add.Scaler", "aten::add.Scalar"),
        ("aten::conv_2d", "aten::conv2d"),
        ("quantised::conv2d", "quantized::conv2d"),
    ],
)
def test_nearest_names(name, nearest):
    found = nearest_names(name, KNOWN)
    assert found[0] == nearest
    assert len(found) <= 3
    assert found == nearest_names(name, reversed(KNOWN))


def test_a_shared_namespace_is_not_nearness():
    assert nearest_names("aten::xyzzy", KNOWN) == []
