"""Makes a new module from method graphs and the attributes that they still need."""

from __future__ import annotations

from collections.abc import Mapping

import torch

from ptconvert.attributes import Attribute, holds, is_opaque
from ptconvert.graph import clear, fill, get_attribute, insert_node
from ptconvert.methods import method_graph

_PICKLING = ("__getstate__", "__setstate__")


def empty_copy(
    module: torch._C.ScriptModule, methods: list[str], keep_own_attributes: bool = False
) -> torch._C.ScriptModule:
    """Gives a module that has the signatures of `methods`, and no hooks. It ruins `module`."""
    every_method = module._method_names()
    for name in every_method:
        clear(module._get_method(name).graph)
    members = torch._C.ConcreteModuleType.from_jit_type(module._type())
    left_out = [name for name, _ in members.get_modules()]
    if not keep_own_attributes:
        left_out += members.get_attributes()
    dropped = [name for name in every_method if name not in methods]
    return torch._C._hack_do_not_use_clone_module_with_class(module, dropped, left_out)


def set_methods(
    module: torch._C.ScriptModule, graphs: Mapping[str, torch.Graph]
) -> torch._C.ScriptModule:
    """Gives the methods of an empty copy their graphs. The result may be another module."""
    if "forward" in graphs and module._has_method("forward"):
        (declared,) = module._get_method("forward").schema.returns
        if not next(graphs["forward"].outputs()).type().isSubtypeOf(declared.type):
            module = _with_new_forward(module, graphs["forward"])
    for name, graph in graphs.items():
        fill(module._get_method(name).graph, graph)
    return module


def share_attribute(module: torch._C.ScriptModule, name: str, attribute: Attribute) -> None:
    """Makes an attribute of `module` the very same value as another module's."""
    graph = torch.Graph()
    source, target = graph.addInput(), graph.addInput()
    source.setType(attribute.owner._type())
    target.setType(module._type())
    value = get_attribute(graph, source, attribute.name, attribute.type)
    insert_node(graph, "prim::SetAttr", [target, value], []).s_("name", name)
    torch._C._jit_interpret_graph(graph, (attribute.owner, module))


def add_attribute(module: torch._C.ScriptModule, name: str, attribute: Attribute) -> torch.Type:
    """Gives `module` another module's attribute, and gives the type that it has there."""
    type_ = attribute.type
    placeholder = None if is_opaque(type_) else attribute.owner.getattr(attribute.name)
    if is_opaque(type_) and type_.kind() != "OptionalType":
        type_ = torch.OptionalType(type_)  # An attribute cannot be made without a value.
    module._register_attribute(name, type_, placeholder)
    if holds(type_, ("ListType", "DictType", "ClassType", "InterfaceType", "EnumType")):
        share_attribute(module, name, attribute)
    return type_


def with_hooks_inlined(module: torch._C.ScriptModule) -> torch._C.ScriptModule:
    """Gives the same model, with its hooks as part of `forward`. It ruins `module`."""
    methods = [name for name in module._method_names() if name not in _PICKLING]
    graphs = {name: method_graph(module, name) for name in methods}
    result = set_methods(empty_copy(module, methods, keep_own_attributes=True), graphs)
    members = torch._C.ConcreteModuleType.from_jit_type(module._type())
    for name, (type_, _) in members.get_attributes().items():
        share_attribute(result, name, Attribute(module, name, type_, frozenset()))
    for name, child in members.get_modules():
        result._register_attribute(name, child.jit_type, module.getattr(name))
    return result


def _with_new_forward(module: torch._C.ScriptModule, body: torch.Graph) -> torch._C.ScriptModule:
    """A hook can change the type of the result. Only a traced method takes it from its graph."""
    module = torch._C._hack_do_not_use_clone_module_with_class(module, ["forward"], [])
    example = (torch.zeros(1),)
    module._create_method_from_trace(
        "forward", torch.neg, example, lambda _: "", False, False, [], False
    )
    graph = module._get_method("forward").graph
    clear(graph)
    graph.eraseInput(1)
    for parameter in list(body.inputs())[1:]:
        graph.addInput().copyMetadata(parameter)
    return module
