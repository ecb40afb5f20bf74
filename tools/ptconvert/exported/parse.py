"""Makes a Program of the JSON that torch.export wrote, in version 8 of its schema."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ptconvert.exported.program import SAME, Block, Node, Program, Value
from ptconvert.exported.trees import Tree, read_tree

Json = dict[str, Any]

DTYPES = {
    1: torch.uint8,
    2: torch.int8,
    3: torch.int16,
    4: torch.int32,
    5: torch.int64,
    6: torch.float16,
    7: torch.float32,
    8: torch.float64,
    9: torch.complex32,
    10: torch.complex64,
    11: torch.complex128,
    12: torch.bool,
    13: torch.bfloat16,
    28: torch.uint16,
    29: torch.float8_e4m3fn,
    30: torch.float8_e5m2,
    31: torch.float8_e4m3fnuz,
    32: torch.float8_e5m2fnuz,
    34: torch.uint32,
    35: torch.uint64,
}
_MEMORY_FORMATS = {
    1: torch.contiguous_format,
    2: torch.channels_last,
    3: torch.channels_last_3d,
    4: torch.preserve_format,
}
_STRIDED = 7
_NUMBERS = {"as_sym_int": int, "as_sym_float": float, "as_sym_bool": bool}
_LISTS = {
    "as_bools": "as_bool",
    "as_float_lists": "as_floats",
    "as_floats": "as_float",
    "as_int_lists": "as_ints",
    "as_ints": "as_int",
    "as_nested_tensors": "as_tensors",
    "as_optional_tensors": "as_optional_tensor",
    "as_strings": "as_string",
    "as_sym_bools": "as_sym_bool",
    "as_sym_floats": "as_sym_float",
    "as_sym_ints": "as_sym_int",
    "as_tensors": "as_tensor",
}
_CONSTANTS = {"as_bool": bool, "as_float": float, "as_int": int, "as_string": str}
_HIGHER_ORDER = "torch.ops.higher_order."


class Unsupported(Exception):
    """Something that a valid archive can hold and the runtime cannot. The text names it."""


def parse(exported: Json) -> Program:
    """Raises Unsupported, or one of Python's own errors if the JSON breaks the schema."""
    module = exported["graph_module"]
    graph, signature = module["graph"], module["signature"]
    scope = _Scope(graph)
    inputs: list[Any] = []
    stored: dict[str, Value] = {}
    for argument, spec in zip(graph["inputs"], signature["input_specs"], strict=True):
        kind, details = _only(spec)
        if kind in ("user_input", "constant_input"):
            inputs.append(scope.define(argument))
        elif kind in ("parameter", "buffer", "tensor_constant"):
            value = scope.define(argument)
            value.stored = str(details[f"{kind}_name"])
            stored[value.stored] = value
        elif kind == "token":  # It only orders calls, and we keep their order.
            scope.names[details["arg"]["name"]] = None
        else:
            raise Unsupported(f"an input of the kind {kind}")
    nodes = scope.nodes()
    results, updates = [], {}
    for argument, spec in zip(graph["outputs"], signature["output_specs"], strict=True):
        kind, details = _only(spec)
        if kind in ("user_output", "loss_output"):
            results.append(scope.read(argument))
        elif kind in ("buffer_mutation", "parameter_mutation"):
            updates[stored[details[kind.replace("mutation", "name")]]] = scope.read(argument)
        elif kind == "user_input_mutation":
            updates[scope.names[details["user_input_name"]]] = scope.read(argument)
        elif kind != "token":
            raise Unsupported(f"an output of the kind {kind}")
    call = module["module_call_graph"][0]["signature"]
    return Program(
        body=Block([], nodes, results),
        stored=list(stored.values()),
        arguments=_arguments(read_tree(call["in_spec"]), call.get("forward_arg_names") or []),
        inputs=inputs,
        result=read_tree(call["out_spec"]),
        updates=updates,
        ranges={
            name: (bounds.get("min_val"), bounds.get("max_val"))
            for name, bounds in exported["range_constraints"].items()
        },
        guards=exported.get("guards_code", []),
    )


def dtype_of(number: int) -> torch.dtype:
    if number not in DTYPES:
        raise Unsupported(f"a dtype that is newer than PyTorch 2.6 (number {number})")
    return DTYPES[number]


def _arguments(call: Tree, names: Sequence[str]) -> dict[str, Tree]:
    """Names the positional arguments, and puts the keyword arguments after them."""
    positional, keywords = call.children
    if len(names) < len(positional.children):
        names = [f"arg{number}" for number in range(len(positional.children))]
    return {
        **dict(zip(names, positional.children, strict=False)),
        **dict(zip(map(str, keywords.keys), keywords.children, strict=True)),
    }


def _only(union: Json) -> tuple[str, Any]:
    (item,) = union.items()
    return item


def _size(size: Json) -> int | str:
    return int(size["as_int"]) if "as_int" in size else str(size["as_expr"]["expr_str"])


def _hint(size: Json) -> int | None:
    known = size if "as_int" in size else size["as_expr"].get("hint")
    return int(known["as_int"]) if known else None


def _operator(target: str) -> str:
    if target.startswith(_HIGHER_ORDER):
        return target.removeprefix(_HIGHER_ORDER)
    if not target.startswith("torch.ops."):
        return target
    return target.removeprefix("torch.ops.").removesuffix(".default").replace(".", "::", 1)


def _module(metadata: Json) -> str:
    """Describes the innermost entry of `key,path,class;key,path,class`."""
    _, path, kind = ["", "", "", *metadata.get("nn_module_stack", "").split(";")[-1].split(",")][
        -3:
    ]
    kind = kind.rpartition(".")[2]
    return f"{path} ({kind})" if path else kind


class _Scope:
    """The names of one graph."""

    def __init__(self, graph: Json) -> None:
        self._graph = graph
        self.names: dict[str, Any] = {}

    def read(self, argument: Json) -> Any:
        return self._decode(*_only(argument), define=False)

    def define(self, argument: Json) -> Any:
        return self._decode(*_only(argument), define=True)

    def _decode(self, tag: str, content: Any, define: bool) -> Any:
        if tag in _CONSTANTS:
            return _CONSTANTS[tag](content)  # `float` also reads "Infinity" and "NaN".
        if tag in _LISTS:
            return [self._decode(_LISTS[tag], item, define) for item in content]
        if tag == "as_tensor" or (tag in _NUMBERS and "as_name" in content):
            name = content["name" if tag == "as_tensor" else "as_name"]
            if define:
                self.names[name] = self._new(tag, name)
            return self.names[name]
        if tag == "as_optional_tensor" or tag in _NUMBERS:
            return self._decode(*_only(content), define)
        match tag:
            case "as_none":
                return None
            case "as_scalar_type":
                return dtype_of(content)
            case "as_memory_format":
                return _MEMORY_FORMATS[content]
            case "as_layout" if content == _STRIDED:
                return torch.strided
            case "as_device":  # A model that was exported on a GPU runs on the CPU all the same.
                return torch.device("cpu")
            case "as_complex":
                return complex(float(content["real"]), float(content["imag"]))
            case "as_graph":
                return content["graph"]
            case "as_operator":
                return _operator(content)
        return Unsupported(f"an argument of the kind {tag.removeprefix('as_')}")

    def _new(self, tag: str, name: str) -> Value:
        if tag == "as_sym_int":
            return Value(int, sizes=(_size(self._graph["sym_int_values"][name]),))
        if tag in _NUMBERS:
            return Value(_NUMBERS[tag])
        meta = self._graph["tensor_values"].get(name)
        if meta is None:  # PyTorch records nothing on some results that are never read.
            return Value(torch.Tensor)
        sizes, strides = tuple(map(_size, meta["sizes"])), tuple(map(_hint, meta["strides"]))
        return Value(torch.Tensor, dtype_of(meta["dtype"]), sizes, strides)

    def nodes(self) -> list[Node]:
        nodes: list[Node] = []
        for entry in self._graph["nodes"]:
            args = {
                item["name"] or f"_{number}": self.read(item["arg"])
                for number, item in enumerate(entry["inputs"])
            }
            outputs = [self.define(output) for output in entry["outputs"]]
            node = Node(_operator(entry["target"]), args, outputs, _module(entry["metadata"]))
            nodes += _with_bodies(node) if entry["target"].startswith(_HIGHER_ORDER) else [node]
        return nodes


def _block(graph: Json, own: int, outer: Sequence[Any]) -> Block:
    """Reads a body whose first inputs are its `own`, and whose others are the `outer` values."""
    scope = _Scope(graph)
    parameters = [scope.define(argument) for argument in graph["inputs"][:own]]
    for argument, value in zip(graph["inputs"][own:], outer, strict=True):
        _, content = _only(argument)
        if isinstance(content, dict):
            scope.names[content.get("name") or content.get("as_name", "")] = value
    nodes = scope.nodes()
    results = [scope.read(argument) for argument in graph["outputs"]]
    flat = [leaf for item in results for leaf in (item if isinstance(item, list) else [item])]
    return Block(parameters, nodes, flat)


def _with_bodies(node: Node) -> list[Node]:
    """Reads the graphs of a higher-order operator. One that we do not know is left as it is."""
    outputs = [leaf for item in node.outputs for leaf in (item if type(item) is list else [item])]
    match node.op, list(node.args.values()):
        case "cond", [test, then, otherwise, operands]:
            bodies = {"then": _block(then, 0, operands), "else": _block(otherwise, 0, operands)}
            node.args = {"test": test, **bodies}
        case "while_loop", [test, body, carried, operands]:
            node.args = {
                "carried": carried,
                "test": _block(test, len(carried), operands),
                "body": _block(body, len(carried), operands),
            }
        case ("map_impl", [body, rows, operands]) | ("scan", [body, _, rows, operands]):
            carried = node.args["_1"] if node.op == "scan" else []
            body = _block(body, len(carried) + len(rows), operands)
            node.op, node.args = "scan", {"carried": carried, "rows": rows, "body": body}
        case ("wrap_with_set_grad_enabled", [_, body, *operands]) | (
            "wrap_with_autocast",
            [_, _, False, _, body, *operands],
        ):
            inner = _block(body, 0, operands)
            for result, output in zip(inner.results, outputs, strict=False):
                no_grad = node.first is False and output and output.kind is torch.Tensor
                op = "aten::detach" if no_grad else SAME
                inner.nodes.append(Node(op, {"self": result}, [output], node.module))
            return inner.nodes
        case _:
            return [node]
    node.outputs = outputs
    return [node]
