"""Reads object files, libraries and link maps. No other package knows their formats."""

from ptmobile.binary.elf import (
    Object,
    Section,
    Symbol,
    exports_file,
    is_compiled,
    is_object,
    read_objects,
)
from ptmobile.binary.link_map import Piece, read_link_map
from ptmobile.binary.mangling import entry_point, names_variable, qualified_name, stub_of_kernel

__all__ = [
    "Object",
    "Piece",
    "Section",
    "Symbol",
    "entry_point",
    "exports_file",
    "is_compiled",
    "is_object",
    "names_variable",
    "qualified_name",
    "read_link_map",
    "read_objects",
    "stub_of_kernel",
]
