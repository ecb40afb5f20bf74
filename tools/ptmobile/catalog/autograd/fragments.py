"""Asks PyTorch's autograd generator for each operator's C++, for reverse mode alone."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.autograd import gen_autograd_functions, gen_variable_type, gen_view_funcs
from tools.autograd import gen_inplace_or_view_type as gen_views
from tools.autograd.gen_trace_type import type_wrapper_name
from torchgen.api.autograd import NativeFunctionWithDifferentiabilityInfo as Function
from torchgen.code_template import CodeTemplate
from torchgen.context import native_function_manager

from ptmobile.catalog.derivatives import AUTOGRAD, VIEWS, Derivatives, Wrapper
from ptmobile.catalog.operators import Catalog

_DEFAULT = "Default"  # the formula for dense tensors
_DEBUG_CHECKS = re.compile(r"^ *#ifndef NDEBUG\n.*?^ *#endif\n", re.DOTALL | re.MULTILINE)
_MADE = re.compile(r"(?:new |make_unique<)(?:\w+::)*(\w+)")
# The methods that only torch.compile calls. A node inherits versions that throw.
_DECLARES_COMPILED = re.compile(r"^.*\b(compiled_args|apply_with_saved)\(.*\n", re.MULTILINE)
_DEFINES_COMPILED = re.compile(r"^void \$\{op\}::compiled_args.*", re.DOTALL | re.MULTILINE)


def class_texts(functions: Sequence[Function]) -> dict[str, tuple[str, str]]:
    """The declaration and the definition of each backward node and each view function."""
    declare = CodeTemplate(
        _DECLARES_COMPILED.sub("", gen_autograd_functions.FUNCTION_DECLARATION.pattern)
    )
    define = CodeTemplate(
        _DEFINES_COMPILED.sub("", gen_autograd_functions.FUNCTION_DEFINITION.pattern)
    )
    classes = {}
    for function in functions:
        info = (function.info or {}).get(_DEFAULT)
        if info and info.args_with_derivatives and info.op not in classes:
            emit = gen_autograd_functions.process_function
            classes[info.op] = (emit(info, declare), emit(info, define))
        native = function.func
        if gen_views.get_view_info(native) and not gen_views.modifies_arguments(native):
            with native_function_manager(native):
                classes[gen_view_funcs.view_func_name(native)] = (
                    gen_view_funcs.process_function(native, gen_view_funcs.FUNCTION_DECLARATION),
                    gen_view_funcs.process_function(native, gen_view_funcs.FUNCTION_DEFINITION),
                )
    return classes


def build_derivatives(
    functions: Sequence[Function],
    catalog: Catalog,
    classes: Mapping[str, tuple[str, str]],
    templates: Path,
) -> Derivatives:
    wrappers: dict[str, dict[str, Wrapper]] = {}
    underived = []
    for function in functions:
        name = f"aten::{function.func.func.name}"
        # Autograd sees through an implicit composite, to the operators that it calls.
        served = catalog.operators[name].serves.get("CPU", "CompositeImplicitAutograd")
        if served == "CompositeImplicitAutograd" or not gen_views.use_derived(function):
            continue
        info = (function.info or {}).get(_DEFAULT)
        reverse = dataclasses.replace(
            function, info={_DEFAULT: info} if info else None, fw_derivatives=None
        )
        generated = gen_variable_type.gen_variable_type_func(reverse)
        texts = {
            AUTOGRAD: generated[f"type_derived_method_definitions_{_DEFAULT}"][0],
            VIEWS: gen_views.inplace_or_view_method_definition(reverse),
        }
        if not texts[AUTOGRAD]:
            underived.append(name)
        wrappers[name] = {
            key: Wrapper(
                function=type_wrapper_name(function.func),
                definition=_DEBUG_CHECKS.sub("", text),
                classes=sorted(classes.keys() & _MADE.findall(text)),
                differentiates=key == AUTOGRAD and bool(info and info.has_derivatives),
            )
            for key, text in texts.items()
            if text
        }
    joined = {name: "".join(texts) for name, texts in classes.items()}
    return Derivatives(wrappers, sorted(underived), joined, _heads(templates))


def _heads(templates: Path) -> dict[str, str]:
    def head(file: str, placeholder: str) -> str:
        text = (templates / file).read_text(encoding="utf-8").partition(placeholder)[0]
        # Kernels stay out of the unnamed namespace, so that the index can name them.
        return re.sub(r"namespace \{\s*$|\$ops_headers", "", text)

    return {
        AUTOGRAD: head("VariableType.cpp", "${type_derived_method_definitions}"),
        VIEWS: head("ADInplaceOrViewType.cpp", "${inplace_or_view_method_definitions}"),
        "classes": head("Functions.cpp", "${autograd_function_definitions}"),
    }
