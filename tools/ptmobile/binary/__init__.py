"""Reads object files, libraries and link maps. No other package knows their formats."""

from ptmobile.binary.files import FORMATS, is_compiled, is_object, open_object, read_objects
from ptmobile.binary.link_map import Piece, read_link_map
from ptmobile.binary.macho import MachObject, Target
from ptmobile.binary.mangling import entry_point, names_variable, qualified_name, stub_of_kernel
from ptmobile.binary.objects import Format, Object, Section, Symbol
from ptmobile.binary.sections import Role, role_of

__all__ = [
    "FORMATS",
    "Format",
    "MachObject",
    "Object",
    "Piece",
    "Role",
    "Section",
    "Symbol",
    "Target",
    "entry_point",
    "is_compiled",
    "is_object",
    "names_variable",
    "open_object",
    "qualified_name",
    "read_link_map",
    "read_objects",
    "role_of",
    "stub_of_kernel",
]
