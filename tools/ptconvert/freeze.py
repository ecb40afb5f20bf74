"""Freezes a model: inlines its methods, and turns the attributes that never change into constants.

PyTorch's own freezing misses writes through views and second names, and drops hooks.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import torch

from ptconvert import assemble
from ptconvert.attention import spell_out_attention
from ptconvert.attributes import Attributes, check_all_flattened, memory_of, path_of
from ptconvert.effects import Effects
from ptconvert.graph import get_attribute, insert, insert_node, nodes_of, replace
from ptconvert.methods import method_graph
from ptconvert.ranks import Ranks
from ptconvert.simplify import Simplifier, remove_dead_code

# Saving compares every constant tensor with every other, so any more become attributes.
_MAX_CONSTANT_TENSORS = 1000


class FrozenModel:
    """A model's methods as graphs that can be rewritten, and then made into a module again.

    It ruins the module that it is given, which must share no code with another: load it afresh.
    """

    def __init__(self, module: torch.jit.ScriptModule, methods: Sequence[str]) -> None:
        self.was_training = is_training(module)
        module.eval()
        self._by_method = {name: method_graph(module._c, name) for name in methods}
        self.graphs = list(self._by_method.values())
        self.names: dict[torch.Value, str] = {}  # The attribute that each constant came from.
        self.ranks: dict[torch.Node, int] = {}  # That of a node's first input, where it is known.
        attributes = Attributes(module._c)
        for graph in self.graphs:
            attributes.flatten(graph)
        self._attributes = attributes.by_path
        self._simplify()
        if spell_out_attention(self.graphs):
            self._simplify()
        for graph in self.graphs:
            check_all_flattened(graph)
        self._copy_constants_for_the_caller()
        empty = assemble.empty_copy(module._c, list(methods))
        self._module = assemble.set_methods(empty, self._signatures())
        self._move_state()
        # From here on only the graphs hold the weights, so one that is replaced is freed.
        self._attributes.clear()

    def constant(self, value: torch.Value) -> bool:
        """Tells whether a value is the same whenever it is read."""
        return value.node().kind() == "prim::Constant" and not self.can_change(value)

    def can_change(self, value: torch.Value) -> bool:
        """Tells whether the model or its caller can write to a value, once it is made."""
        return self._effects.can_change(value)

    def module(self) -> torch.jit.ScriptModule:
        """Gives the module that runs the graphs."""
        for graph in self.graphs:
            remove_dead_code(graph)
        self._limit_constant_tensors()
        module = assemble.set_methods(self._module, self._by_method)
        result: torch.jit.ScriptModule = torch.jit._recursive.wrap_cpp_module(module)
        return result

    def _simplify(self) -> None:
        changed = True
        while changed:
            self._effects = Effects(self.graphs, self._attributes)
            runs = [Simplifier(g, self._effects, self._attributes, self.names) for g in self.graphs]
            changed = sum(simplifier.run() for simplifier in runs) > 0
            found = [Ranks(graph) for graph in self.graphs]
            changed |= any(ranks.changed for ranks in found)
        self.ranks = {node: rank for f in found for node, rank in f.of_first_input.items()}

    def _signatures(self) -> dict[str, torch.Graph]:
        """Gives graphs that take and return what the methods do, and hold no weights."""
        signatures = {}
        for name, body in self._by_method.items():
            graph = signatures[name] = torch.Graph()
            for parameter in body.inputs():
                graph.addInput().copyMetadata(parameter)
            result = [next(body.outputs()).type()]
            graph.registerOutput(insert_node(graph, "prim::Uninitialized", [], result).output())
        return signatures

    def _copy_constants_for_the_caller(self) -> None:
        """Tracing makes a constant of a tensor that the model made anew on each call."""
        for graph, node in _tensor_constants(self.graphs):
            if self._effects.is_handed_out(node.output()):
                with graph.insert_point_guard(node):
                    replace(node, insert(graph, "aten::clone", node.output().toIValue()))

    def _move_state(self) -> None:
        moved: dict[str, tuple[str, torch.Type]] = {}
        for graph, node in nodes_of(self.graphs):
            if not (path := path_of(node)):
                continue
            attribute = self._attributes[path]
            if path not in moved:
                name = self._free_name(path)
                moved[path] = name, assemble.add_attribute(self._module, name, attribute)
            name, type_ = moved[path]
            node.s_("name", name)
            if node.kind() == "prim::GetAttr" and type_ != attribute.type:
                with graph.insert_point_guard(node):
                    stored = get_attribute(graph, node.input(), name, type_)
                    cast = insert_node(graph, "prim::unchecked_cast", [stored], [attribute.type])
                replace(node, cast.output())

    def _limit_constant_tensors(self) -> None:
        """Constants and attributes are saved apart, so all views of a storage go the same way."""
        nodes = _tensor_constants(self.graphs)
        if len(nodes) <= _MAX_CONSTANT_TENSORS:
            return
        nodes.sort(key=lambda pair: -pair[1].output().toIValue().numel())
        kept = {key for _, n in nodes[:_MAX_CONSTANT_TENSORS] for key in memory_of(n.t("value"))}
        for number, (graph, node) in enumerate(nodes):
            if kept.isdisjoint(memory_of(node.t("value"))):
                name, type_ = self._free_name(f"constant.{number}"), torch.TensorType.get()
                self._module._register_attribute(name, type_, node.t("value"))
                with graph.insert_point_guard(node):
                    replace(node, get_attribute(graph, next(graph.inputs()), name, type_))

    def _free_name(self, path: str) -> str:
        stem = re.sub(r"\W", "_", path.removeprefix("."), flags=re.ASCII)
        stem = stem if stem.isidentifier() else f"_{stem}"
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(n for n in names if not self._module.hasattr(n) and n not in self._by_method)


def is_training(module: torch.jit.ScriptModule) -> bool:
    """Tells whether a module is in training mode. A frozen one has no mode."""
    return bool(module._c.hasattr("training") and module._c.getattr("training"))


def _tensor_constants(graphs: Sequence[torch.Graph]) -> list[tuple[torch.Graph, torch.Node]]:
    return [
        (graph, node)
        for graph, node in nodes_of(graphs)
        if node.kind() == "prim::Constant" and node.output().type().kind() == "TensorType"
    ]
