"""Says what a section holds, by its name in ELF or in Mach-O."""

from __future__ import annotations

import re
from enum import Enum


class Role(Enum):
    CODE = r"\.text|__text"
    CALL_STUBS = r"\.plt|\.init$|\.fini$|__stub"
    UNWINDING = r"\.eh_frame|\.gcc_except_table|\.ARM\.ex|__eh_frame|__gcc_except|__unwind_info"
    CONSTANTS = r"\.rodata|__const|__cstring|__literal"
    DATA = r"\.t?data|\.init_array|\.fini_array|__data|__thread_|__mod_init|__init_offsets"
    RELOCATIONS = r"\.rel[ar]?\."
    LOADING = r"\.dyn|\.gnu\.|\.hash|\.got|__got|__la_symbol_ptr|__LINKEDIT"
    SYMBOLS = r"\.symtab|\.strtab|\.debug|__debug|local symbols"
    OTHER = ""


def role_of(section: str) -> Role:
    return next(role for role in Role if re.match(role.value, section))
