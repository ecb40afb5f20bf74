"""What a runtime holds, as its library carries it and as its YAML states it."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ptmobile.catalog import index as kinds
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.oplists import OperatorEntry, OpList
from ptmobile.selection.closure import ROOT
from ptmobile.selection.select import Selection, Settings

FORMAT = 1
# The first key of the JSON, by which it is found in a library's bytes.
MARKER = "rules_pytorch_mobile_selection"
OPTIONAL_FLAGS = ("jit", "training")  # stated only where they hold

_CALLERS = (ROOT, kinds.CALL, kinds.DERIVATIVE)


@dataclass(frozen=True)
class Contents:
    dispatch: str
    xnnpack: bool
    qnnpack: bool
    quantized: bool  # whether it has QuantizedCPU kernels
    roots: Sequence[str]
    operators: Sequence[str]  # those that are not roots
    classes: Sequence[str]
    dtypes: Mapping[str, Sequence[str]]  # only the dtype switches that a trace narrowed
    jit: bool = False
    training: bool = False

    @staticmethod
    def of(selection: Selection) -> Contents:
        roots = selection.names(ROOT, kinds.LOOKUP)
        return Contents(
            dispatch=selection.settings.dispatch,
            xnnpack=selection.settings.xnnpack,
            qnnpack=selection.settings.qnnpack,
            quantized=selection.scope.quantized,
            roots=roots,
            operators=sorted(set(selection.operators) - set(roots)),
            classes=selection.names(kinds.CLASS),
            dtypes={tag: sorted(selection.dtypes[tag]) for tag in sorted(selection.dtypes)},
            jit=selection.settings.jit,
            training=selection.settings.training,
        )

    def dump(self) -> str:
        return json.dumps(_stated(self), separators=(",", ":"))


def _stated(record: Contents | Settings) -> dict[str, object]:
    fields = dataclasses.asdict(record).items()
    return {MARKER: FORMAT, **{k: v for k, v in fields if v or k not in OPTIONAL_FLAGS}}


def selection_list(selection: Selection) -> OpList:
    """PyTorch's dict form. What that form has no key for goes in `debug_info`."""
    contents = Contents.of(selection)
    roots = set(contents.roots)
    training = selection.used_for_training
    operators = {}
    for name in selection.operators:
        source, *steps = selection.chain(name) or [""]
        pairs = [kinds.split_node(step) for step in steps]
        callers = [n for kind, n in pairs if kind in _CALLERS and n != name]
        why = f"called by {callers[-1]}" if callers else source
        operators[name] = OperatorEntry(name in roots, name in training, False, (why,))
    tags = {tag for _, definition in selection.definitions for tag in definition.tags}
    facts = _stated(selection.settings)
    facts["quantized"] = contents.quantized
    return OpList(
        operators=operators,
        kernel_dtypes={
            tag: selection.dtypes.get(tag, frozenset(SCALAR_TYPES))
            for tag in (tags if selection.dtypes else ())
        },
        custom_classes=frozenset(name.rpartition(".")[2] for name in contents.classes),
        include_all_non_op_selectives=not selection.dtypes,
        debug_info=(
            *(f"{key}={str(value).lower()}" for key, value in facts.items()),
            *(f"class={name}" for name in contents.classes),
        ),
    )
