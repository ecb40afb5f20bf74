"""Gives a module's methods as whole graphs, with every call inlined and the hooks in place."""

from __future__ import annotations

import torch

from ptconvert.graph import insert, insert_node

_CALLS = ("prim::CallMethod", "prim::CallFunction")


def has_hooks(module: torch._C.ScriptModule) -> bool:
    return bool(module._get_forward_pre_hooks() or module._get_forward_hooks())


def method_graph(module: torch._C.ScriptModule, name: str) -> torch.Graph:
    """Gives a copy of a method's graph. For `forward`, it does what calling the module does."""
    graph = module._get_method(name).graph.copy()
    if name == "forward" and has_hooks(module):
        graph = _with_hooks(module, graph)
    inline_calls(graph)
    return graph


def inline_calls(graph: torch.Graph) -> None:
    """Inlines every call whose target is known.

    PyTorch would first optimize each callee, with rewrites that are not exact. One of them assumes
    that a convolution's result always has a batch dimension.
    """
    with torch.jit.optimized_execution(False):
        while any(
            call.inputsAt(0).type().kind() != "InterfaceType"
            for kind in _CALLS
            for call in graph.findAllNodes(kind)
        ):
            torch._C._jit_pass_inline(graph)  # Unoptimized, this goes one level deep.


def _with_hooks(module: torch._C.ScriptModule, forward: torch.Graph) -> torch.Graph:
    """The lite interpreter knows nothing of hooks. A submodule's are already in its caller."""
    graph = torch.Graph()
    self, *arguments = (graph.addInput().copyMetadata(value) for value in forward.inputs())
    types = [argument.type() for argument in arguments]
    inputs = _tuple(graph, arguments)
    for hook in module._get_forward_pre_hooks():
        (result,) = graph.insertGraph(hook.graph, [self, inputs])
        if result.type().kind() == "TupleType":
            inputs = result
        elif result.type().kind() != "NoneType":
            inputs = _tuple(graph, [result])
    arguments = list(insert_node(graph, "prim::TupleUnpack", [inputs], types).outputs())
    (output,) = graph.insertGraph(forward, [self, *arguments])
    for hook in module._get_forward_hooks():
        (result,) = graph.insertGraph(hook.graph, [self, inputs, output])
        output = _unless_none(graph, result, output)
    graph.registerOutput(output)
    return graph


def _tuple(graph: torch.Graph, items: list[torch.Value]) -> torch.Value:
    type_ = torch.TupleType([item.type() for item in items])
    return insert_node(graph, "prim::TupleConstruct", items, [type_]).output()


def _unless_none(graph: torch.Graph, result: torch.Value, output: torch.Value) -> torch.Value:
    """A hook that returns None leaves the output as it was."""
    if result.type().kind() != "OptionalType":
        return output if result.type().kind() == "NoneType" else result
    given = result.type().getElementType()
    same = output.type().isSubtypeOf(given)
    type_ = given if same else torch._C.UnionType([given, output.type()])
    choice = insert_node(graph, "prim::If", [insert(graph, "aten::__is__", result, None)], [type_])
    choice.addBlock().registerOutput(output)
    otherwise = choice.addBlock()
    with graph.insert_point_guard(otherwise):
        cast = insert_node(graph, "prim::unchecked_cast", [result], [given])
    otherwise.registerOutput(cast.output())
    return choice.output()
