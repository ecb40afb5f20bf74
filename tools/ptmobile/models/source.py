"""Lists the operators, classes and methods in the TorchScript source that an archive carries.

PyTorch prints that source in one fixed style, in which nearly every operator is a call by its
full name. Overloads are chosen by type when it is compiled, so they are not known here.
"""

from __future__ import annotations

import re

from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.models.archive import Archive
from ptmobile.models.facts import Facts
from ptmobile.models.refusals import MAX_RECORD_BYTES, over_limit

_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')
_DEFINITION = re.compile(r"^(?:class (\w+)|  def (\w+)|def )", re.MULTILINE)
_CALL = re.compile(r"(?<![\w.])(?:torch(?:\.autograd)?|ops\.(\w+))\.(\w+)\(", re.ASCII)
# A dtype is printed as its number: after `dtype=`, or among the arguments of a conversion.
_CONVERSION = re.compile(r"torch\.(?:to|view)\(.*")
_NUMBER_ARGUMENT = re.compile(r"\[[^][\n]*\]|, (\d\d?)(?=[,)])")
_DTYPES = {str(number): name for number, name in enumerate(SCALAR_TYPES)}
_TYPES = "List|Dict|Tuple|Optional|Union|Final|Future|Await|RRef|__annotations__"
# The operators that are printed as Python syntax. After a bracket, an index could be either kind.
_SYNTAX = {
    "aten::Bool": r"(?<![\w.])bool\(",
    "aten::Float": r"(?<![\w.])float\(",
    "aten::Int": r"(?<![\w.])int\(",
    "aten::str": r"(?<![\w.])str\(",
    "aten::FloatImplicit": r"\bannotate\(float, ",
    "aten::IntImplicit": r"\bannotate\(int, ",
    "aten::ScalarImplicit": r"\bannotate\(number, ",
    "aten::Delete": r"(?m)^ +del[ (]",
    "aten::__getitem__": rf"\b(?!(?:{_TYPES})\[)\w++\[|\)\[",
    "prim::TupleIndex": r"\)\[",
    "prim::TupleUnpack": r"(?m)^ +\w++(?:, \w++)*+, = ",
    "aten::sorted": r"(?<![\w.])sorted\(",
    "prim::EnumName": r"\)\.name\b",
    "prim::EnumValue": r"\)\.value\b",
    "prim::ModuleContainerIndex": r"(?m)^ +\w++ : __torch__\.[\w.]++ = [\w.]++\[",
    "prim::tolist": r"\.tolist\(\)",
    "prim::Print": r"(?<![\w.])print\(",
    "prim::Uninitialized": r"(?<![\w.])uninitialized\(",
    "prim::unchecked_cast": r"(?<![\w.])unchecked_cast\(",
}


def read_source(archive: Archive, facts: Facts) -> None:
    records = [name for name in archive.records if re.fullmatch(r"code/.*\.py", name)]
    if sum(map(archive.size, records)) > MAX_RECORD_BYTES:
        raise over_limit("the TorchScript source", f"{MAX_RECORD_BYTES >> 20} MiB")
    unseen = dict(_SYNTAX)
    for record in records:
        code = _STRING.sub('""', archive.read(record).decode(errors="replace"))
        _add_methods(record[len("code/") : -len(".py")].replace("/", "."), code, facts)
        facts.add_classes_in(code)
        numbers = _NUMBER_ARGUMENT.findall("\n".join(_CONVERSION.findall(code)))
        numbers += re.findall(r"\bdtype=(\d+)", code)
        facts.named_dtypes.update(_DTYPES[number] for number in numbers if number in _DTYPES)
        if re.search(r"\d\.?j\b", code):
            facts.add_complex()
        for call in _CALL.finditer(code):
            facts.add_operator(f"{call[1] or 'aten'}::{call[2]}")
        for operator, pattern in list(unseen.items()):
            if re.search(pattern, code):
                facts.add_operator(operator)
                del unseen[operator]


def _add_methods(module: str, code: str, facts: Facts) -> None:
    owner = None
    for definition in _DEFINITION.finditer(code):
        if definition[2] is None:
            owner = definition[1]
        elif owner:
            facts.add_function(f"{module}.{owner}.{definition[2]}")
