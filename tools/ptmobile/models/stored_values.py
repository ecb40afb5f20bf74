"""Finds the tensors and custom classes in an archive's pickles."""

from __future__ import annotations

from ptmobile.catalog.names import quoted
from ptmobile.models.archive import Archive
from ptmobile.models.facts import Facts
from ptmobile.models.pickles import Global, Node, parse_pickle
from ptmobile.models.refusals import USE_SUPPORTED_RELEASE, ModelError, damaged, enum_value

_CLASS_PREFIXES = ("__torch__.", "torch.jit.")
_PLAIN_MAKER = "torch._utils._rebuild_tensor_v2"
# Where `requires_grad` is among the arguments of each function that makes a tensor.
_TENSOR_MAKERS = {_PLAIN_MAKER: 4, "torch._utils._rebuild_qtensor": 5}
_SUBCLASS_MAKER = "torch._tensor._rebuild_from_type_v2"
# The other globals that the runtime's unpickler knows, apart from storages and classes.
_KNOWN_GLOBALS = {
    *_TENSOR_MAKERS,
    _SUBCLASS_MAKER,
    "collections.OrderedDict",
    "torch.Tensor",
    "torch.device",
    "torch.per_tensor_affine",
    "torch.per_channel_affine",
    "torch.per_channel_affine_float_qparams",
}
_UNLOADABLE_TENSORS = {
    "torch._utils._rebuild_sparse_tensor": ("sparse", "Store it dense, with to_dense()"),
    "torch._utils._rebuild_sparse_csr_tensor": ("sparse", "Store it dense, with to_dense()"),
    "torch._utils._rebuild_nested_tensor": ("nested", "Pad it, with to_padded_tensor()"),
    "torch._utils._rebuild_meta_tensor_no_storage": ("meta", "Load the real weights"),
}
_MATH_BITS = {"conj": "conjugate", "neg": "negative"}


def read_values(
    archive: Archive, stem: str, tensor_folder: str, facts: Facts, lite: bool
) -> object:
    """Gives the value of `<stem>.pkl`, and adds what it stores to the facts.

    `lite` says that the lite loader reads it.
    """
    record = f"{stem}.pkl"

    def visit(value: Global | Node) -> None:
        match value:
            case Global(name):
                _add_global(name, facts)
            case Node(
                "storage",
                [Node("tuple", ["storage", Global(kind), str(key), str(device), int(count)])],
            ):
                facts.add_dtype(kind.removeprefix("torch.").removesuffix("Storage"))
                _check_device(device)
                # Every dtype takes at least a byte for each element.
                if count > 0 and archive.size(f"{tensor_folder}/{key[:256]}") < count:
                    raise damaged(f"the data of tensor {quoted(key)} is cut short")
            case Node("members", items):
                facts.add_numbers(items)
            case Node("object", [Global(name), _, Node("tuple", state)]) if state:
                facts.add_object(name, _is_plain_tensor(state[0]))
                facts.add_numbers(state[:16])
            case Node("object"):
                pass
            case Node("call", [Global(callee), _]) if callee.startswith("__torch__."):
                if lite:
                    raise enum_value(callee)
            case Node("call", [Global(callee), Node("tuple", arguments)]):
                _add_call(callee, arguments, facts, lite)
            case _:
                raise damaged(f"{record} holds a malformed {value.kind}")

    return parse_pickle(archive.read(record), record, visit)


def _is_plain_tensor(value: object) -> bool:
    return isinstance(value, Node) and value.items[:1] == [Global(_PLAIN_MAKER)]


def _add_global(name: str, facts: Facts) -> None:
    if name.startswith(_CLASS_PREFIXES):
        facts.add_type(name)
    elif name == "builtins.complex":
        facts.add_complex()
    elif name in _UNLOADABLE_TENSORS:
        kind, fix = _UNLOADABLE_TENSORS[name]
        raise ModelError(
            f"holds a {kind} tensor, which the CPU runtime cannot load",
            f"{fix}, and export the model again.",
        )
    elif name not in _KNOWN_GLOBALS and not (
        name.startswith("torch.") and name.endswith("Storage")
    ):
        raise ModelError(
            f"refers to the Python object {quoted(name)}, which the runtime cannot load",
            USE_SUPPORTED_RELEASE,
        )


def _check_device(device: str) -> None:
    kind = device[:16].partition(":")[0]
    if kind != "cpu":
        fix = "Load the real weights" if kind == "meta" else "Call model.cpu() before tracing it"
        raise ModelError(
            f"holds a tensor on the device {quoted(device)}, which the CPU runtime cannot load",
            f"{fix}, and export the model again.",
        )


def _add_call(callee: str, arguments: list[object], facts: Facts, lite: bool) -> None:
    match callee, arguments:
        case "torch.jit._pickle.restore_type_tag", [_, str(annotation)]:
            facts.add_type(annotation, parsed=lite)
        case _, [Global(maker), _, Node("tuple", inner), _] if callee == _SUBCLASS_MAKER:
            _add_tensor(maker, inner, facts)
        case _ if callee in _TENSOR_MAKERS:
            _add_tensor(callee, arguments, facts)


def _add_tensor(maker: str, arguments: list[object], facts: Facts) -> None:
    at = _TENSOR_MAKERS.get(maker, len(arguments))
    match arguments[at : at + 3]:
        case [bool(requires_grad), _]:
            bits = []
        case [
            bool(requires_grad),
            _,
            Node("dict", items) | Node("call", [_, Node("tuple", [Node("dict", items), _])]),
        ]:
            # The dict may be wrapped in a call that restores its type.
            bits = items[: 2 * len(_MATH_BITS) : 2]
        case _:
            raise damaged("a tensor is malformed")
    if requires_grad:
        facts.features.add("requires_grad")
    facts.features.update(feature for bit, feature in _MATH_BITS.items() if bit in bits)
