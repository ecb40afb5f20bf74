"""Computes ahead of time what cannot change, and removes what has no effect.

Every rewrite replaces a node where it stands, so no read moves across a write, and operators that
draw random numbers keep their order.
"""

from __future__ import annotations

from collections.abc import Mapping

import torch

from ptconvert.attributes import Attribute, path_of
from ptconvert.effects import Effects, is_pure
from ptconvert.graph import get_attribute, insert, is_constant, kinds, replace

DROPOUTS = kinds(
    "aten", "dropout feature_dropout alpha_dropout feature_alpha_dropout", in_place=True
)
_MAY_BE_NONE = ("NoneType", "OptionalType", "UnionType", "AnyType")
_CASTS = ("prim::unchecked_cast", "prim::unchecked_unwrap_optional")
_SPLITS = ("aten::split", "aten::split_with_sizes")
_SEQUENCES = ("prim::TupleConstruct", "prim::ListConstruct")
# A folded tensor is stored in the file. It may be this large, or this many times its inputs.
_SMALL_BYTES = 1 << 20
_MAX_GROWTH = 64


class Simplifier:
    """Simplifies one graph. `names` gets the attribute that each new constant came from."""

    def __init__(
        self,
        graph: torch.Graph,
        effects: Effects,
        attributes: Mapping[str, Attribute],
        names: dict[torch.Value, str],
    ) -> None:
        self._graph = graph
        self._effects = effects
        self._attributes = attributes
        self._names = names
        self._changed = False

    def run(self) -> bool:
        """Tells whether anything changed, in which case a new analysis may allow more."""
        self._block(self._graph)
        remove_dead_code(self._graph)
        return self._changed

    def _block(self, block: torch.Graph | torch.Block) -> None:
        for node in list(block.nodes()):
            kind = node.kind()
            if kind == "prim::Constant":
                continue
            if kind == "prim::If":
                self._branch(node)
            elif kind == "prim::Loop":
                self._loop(node)
            elif path := path_of(node):
                self._attribute(node, path)
            elif kind in _SPLITS and self._solve_sizes(node):
                self._changed = True
            elif (values := self._shortcut(node) or self._fold(node)) is not None:
                self._replace(node, values)

    def _replace(self, node: torch.Node, values: list[torch.Value]) -> None:
        replace(node, *values)
        self._changed = True

    def _branch(self, node: torch.Node) -> None:
        blocks = list(node.blocks())
        if is_constant(node.input()):
            taken = blocks[0 if node.input().toIValue() else 1]
            self._block(taken)
            for inner in list(taken.nodes()):
                inner.moveBefore(node)
            self._replace(node, list(taken.outputs()))
            return
        for block in blocks:
            self._block(block)
        earlier: dict[tuple[torch.Value, torch.Value], torch.Value] = {}
        columns = node.outputs(), blocks[0].outputs(), blocks[1].outputs()
        for output, first, second in zip(*columns, strict=True):
            same = first if first is second else earlier.setdefault((first, second), output)
            if same is not output and output.uses() and same.type().isSubtypeOf(output.type()):
                output.replaceAllUsesWith(same)
                self._changed = True

    def _loop(self, node: torch.Node) -> None:
        count, condition, *carried = node.inputs()
        if count.toIValue() == 0 or condition.toIValue() is False:
            self._replace(node, carried)
        else:
            self._block(next(node.blocks()))

    def _attribute(self, node: torch.Node, path: str) -> None:
        if node.kind() == "prim::SetAttr":
            if path not in self._effects.read_paths:
                self._replace(node, [])
            return
        attribute = self._attributes[path]
        # An embedding table makes a new copy of itself whenever it is saved. Constants are saved
        # twice, and attributes once.
        if self._effects.is_state(path) or "EmbeddingPackedParams" in str(attribute.type):
            return
        # Some values, such as enums, cannot pass through Python, so PyTorch reads the attribute.
        # It does that only from a constant whose type is a class other than a module's.
        scratch = torch.Graph()
        owner = scratch.insertNode(scratch.create("prim::Constant").ival_("value", attribute.owner))
        owner.output().setType(_any_class())
        scratch.registerOutput(
            get_attribute(scratch, owner.output(), attribute.name, attribute.type)
        )
        if results := _evaluate(scratch):
            (value,) = self._copy_before(node, results)
            self._names[value] = path[1:]
            self._replace(node, [value])

    def _solve_sizes(self, split: torch.Node) -> bool:
        """Parts of sizes such as [n, n * 2] must add up to the whole, which gives n.

        nn.MultiheadAttention splits its weight so, with an n that it takes from its input.
        """
        whole, sizes, axis = list(split.inputs())[:3]
        if sizes.node().kind() != "prim::ListConstruct" or self._effects.can_change(sizes):
            return False
        if not is_constant(whole) or axis.toIValue() != 0 or not whole.toIValue().dim():
            return False
        terms = [_as_multiple(size) for size in sizes.node().inputs()]
        total = sum(factor for _, factor in terms)
        if len({unknown for unknown, _ in terms}) != 1 or is_constant(terms[0][0]):
            return False
        unit, rest = divmod(len(whole.toIValue()), total)
        if not rest:
            split.replaceInput(1, *self._constant(split, [unit * factor for _, factor in terms]))
        return not rest

    def _shortcut(self, node: torch.Node) -> list[torch.Value] | None:
        """Gives a node's results if they are evident though its inputs are not constants."""
        kind, inputs = node.kind(), list(node.inputs())
        if kind in DROPOUTS:
            return inputs[:1] if inputs[2].toIValue() is False else None
        if kind in _CASTS:
            return inputs if inputs[0].type().isSubtypeOf(node.output().type()) else None
        if kind in ("aten::__is__", "aten::__isnot__"):
            same = _is_same(*inputs)
            return None if same is None else self._constant(node, same == (kind == "aten::__is__"))
        if not inputs or (self._effects.can_change(inputs[0]) and not _is_tuple(inputs[0])):
            return None
        maker = inputs[0].node()
        if kind == "aten::Int":
            return self._integer(node, maker)
        if maker.kind() not in _SEQUENCES:
            return None
        if kind in ("prim::TupleUnpack", "prim::ListUnpack"):
            return list(maker.inputs()) if maker.inputsSize() == node.outputsSize() else None
        if kind == "aten::len":
            return self._constant(node, maker.inputsSize())
        if kind in ("prim::TupleIndex", "aten::__getitem__") and is_constant(inputs[1]):
            index, size = inputs[1].toIValue(), maker.inputsSize()
            return [maker.inputsAt(index % size)] if -size <= index < size else None
        return None

    def _integer(self, node: torch.Node, maker: torch.Node) -> list[torch.Value] | None:
        """Tracing computes sizes on tensors. This reads one, or a product of two, as integers."""
        is_product = maker.kind() == "aten::mul" and maker.inputsSize() == 2
        numbers = []
        for tensor in maker.inputs() if is_product else [node.input()]:
            source = tensor.node()
            if self._effects.can_change(tensor) or tensor.type().kind() != "TensorType":
                return None
            if source.kind() == "prim::NumToTensor" and source.input().type().kind() == "IntType":
                numbers.append(source.input())
            elif is_constant(tensor) and _is_integer(tensor.toIValue()):
                numbers.append(int(tensor.toIValue()))
            else:
                return None
        with self._graph.insert_point_guard(node):
            if is_product:
                return [insert(self._graph, "aten::mul", *numbers)]
        return numbers if isinstance(numbers[0], torch.Value) else None

    def _constant(self, node: torch.Node, value: object) -> list[torch.Value]:
        with self._graph.insert_point_guard(node):
            return [self._graph.insertConstant(value)]

    def _fold(self, node: torch.Node) -> list[torch.Value] | None:
        inputs, outputs = list(node.inputs()), list(node.outputs())
        if not all(map(is_constant, inputs)) or not is_pure(node):
            return None
        if "empty" in node.kind() or any(map(self._effects.can_change, inputs + outputs)):
            return None
        if any(output.type().kind() in ("ClassType", "GeneratorType") for output in outputs):
            return None
        scratch = torch.Graph()
        copies = {
            v: scratch.insertNode(scratch.createClone(v.node(), None)).output() for v in inputs
        }
        for output in scratch.insertNode(scratch.createClone(node, copies.get)).outputs():
            scratch.registerOutput(output)
        results = _evaluate(scratch)
        allowed = max(_SMALL_BYTES, _MAX_GROWTH * sum(map(_bytes, inputs)))
        if not results or sum(map(_bytes, results)) > allowed * len(results):
            return None
        values = self._copy_before(node, results)
        if named := [value for value in inputs if value in self._names]:
            self._names.update(dict.fromkeys(values, self._names[max(named, key=_bytes)]))
        return values

    def _copy_before(self, node: torch.Node, constants: list[torch.Value]) -> list[torch.Value]:
        return [
            self._graph.createClone(value.node(), None).insertBefore(node).output()
            for value in constants
        ]


def remove_dead_code(block: torch.Graph | torch.Block) -> None:
    """Removes the pure nodes whose results nothing reads."""
    for node in reversed(list(block.nodes())):
        blocks = list(node.blocks())
        if node.kind() == "prim::If":
            for index in reversed(range(node.outputsSize())):
                if not node.outputsAt(index).uses():
                    node.eraseOutput(index)
                    for inner in blocks:
                        inner.returnNode().removeInput(index)
        for inner in blocks:
            remove_dead_code(inner)
        if node.hasUses():
            continue
        if node.kind() == "prim::If":
            if not any(next(inner.nodes(), None) for inner in blocks):
                node.destroy()
        elif is_pure(node):
            node.destroy()


def _any_class() -> torch.Type:
    return torch.ops.prepacked.linear_clamp_prepack.default._schema.returns[0].type


def _evaluate(scratch: torch.Graph) -> list[torch.Value]:
    """Gives a tiny graph's outputs as constants, or nothing if PyTorch cannot fold it."""
    torch._C._jit_pass_constant_propagation(scratch)
    results = list(scratch.outputs())
    if not all(map(is_constant, results)):
        return []
    # A branch that never runs can cast None, which has no value, to a type that does not admit it.
    valid = all(v.node().hasAttributes() or v.type().kind() in _MAY_BE_NONE for v in results)
    return results if valid else []


def _as_multiple(number: torch.Value) -> tuple[torch.Value, int]:
    maker = number.node()
    factor = maker.inputsAt(1).toIValue() if maker.kind() == "aten::mul" else None
    return (maker.inputsAt(0), factor) if type(factor) is int and factor > 0 else (number, 1)


def _is_integer(tensor: torch.Tensor) -> bool:
    return tensor.dtype == torch.int64 and not tensor.dim()


def _is_tuple(value: torch.Value) -> bool:
    return bool(value.type().kind() == "TupleType")


def _is_same(first: torch.Value, second: torch.Value) -> bool | None:
    if first is second and first.type().kind() == "TensorType":
        return True
    for one, other in ((first, second), (second, first)):
        if one.node().mustBeNone() and other.type().kind() not in _MAY_BE_NONE:
            return False
    return None


def _bytes(constant: torch.Value) -> int:
    type_ = constant.type()
    if type_.kind() == "TensorType":
        tensors = [constant.toIValue()]
    else:
        tensors = constant.toIValue() if type_.isSubtypeOf(torch.ListType.ofTensors()) else []
    return sum(t.untyped_storage().nbytes() for t in tensors if t.layout == torch.strided)
