"""Writes the C functions of a chapter: check and convert each argument, then call the implementation."""

import re
from collections.abc import Callable

from openmpi_names import c_aliases
from table import Chapter, Function, Parameter, TableError

NOTICE = "// Generated from the function table."


def c_declaration(c_type: str, name: str, is_large: bool) -> str:
    """`int|MPI_Count` is the former in the usual function and the latter in its _c twin."""
    chosen = re.sub(r"(\w+)\|(\w+)", r"\2" if is_large else r"\1", c_type)
    if chosen == "...":
        return chosen
    element, bracket, extents = chosen.partition("[")
    return f"{element} {name}{bracket}{extents}"


def raw(name: str) -> str:
    """What a C argument is called in a definition, where its own name could hide a C++ type."""
    return f"c_{name}"


def prototype(function: Function, prefix: str = "", rename: Callable[[str], str] = str) -> str:
    declarations = [
        c_declaration(c_type, rename(name), function.is_large)
        for parameter in function.c_parameters
        for c_type, name in zip(parameter.kind.c_types, parameter.names)
    ]
    return f"{function.c_result or 'int'} {prefix}{function.c_name}({', '.join(declarations) or 'void'})"


def variable(parameter: Parameter) -> str:
    """Its converted value or, if it has none, its C argument."""
    return raw(parameter.names[0]) if parameter.kind.cpp_type == "void" else f"{parameter.names[0]}_"


def conversion(parameter: Parameter, function: Function) -> str:
    fields = {f"name{index}": f'"{name}"' for index, name in enumerate(parameter.names)}
    fields |= {other.names[0]: variable(other) for other in function.c_parameters}
    fields |= {"subject": variable(other) for other in subject_of(function)}
    fields["is_large"] = str(function.is_large).lower()
    try:
        argument = parameter.argument.format(**fields)
        argument = {other.names[0]: variable(other) for other in function.c_parameters}.get(
            argument, argument
        )
        return parameter.kind.conversion.format(
            *map(raw, parameter.names), **(fields | {"argument": argument})
        )
    except KeyError as missing:
        raise TableError(f"{function.c_name}: {parameter.names[0]} needs a parameter {missing}") from missing


def subject_of(function: Function) -> list[Parameter]:
    """The object whose handler takes the errors, if there is one."""
    return [parameter for parameter in function.c_parameters if parameter.kind.is_subject][:1]


def conversions(function: Function) -> list[str]:
    """The subject comes first, and each value after those that it depends on."""
    parameters = [parameter for parameter in function.c_parameters if parameter.kind.cpp_type != "void"]
    by_variable = {variable(parameter): parameter for parameter in parameters}
    lines: dict[str, str] = {}

    def emit(parameter: Parameter) -> None:
        expression = conversion(parameter, function)
        for word in re.findall(r"\w+", expression):
            if word in by_variable and word not in lines:
                emit(by_variable[word])
        lines.setdefault(
            variable(parameter), f"{parameter.kind.cpp_type} {variable(parameter)} = {expression};"
        )

    for parameter in subject_of(function) + parameters:
        if variable(parameter) in by_variable:
            emit(parameter)
    return [f"[[maybe_unused]] {line}" for line in lines.values()]


def passed(function: Function) -> list[Parameter]:
    return [parameter for parameter in function.parameters if parameter.kind.cpp_type != "void"]


def body(function: Function) -> list[str]:
    call = (
        f"api::{function.implementation}({', '.join(variable(parameter) for parameter in passed(function))})"
    )
    if function.c_result:
        guard = ["const rank_guard guard(the_lock);"] if function.is_locked else []
        return guard + conversions(function) + [f"return {call};"]
    subject = subject_of(function)
    fields = {parameter.names[0]: variable(parameter) for parameter in function.c_parameters}
    fields["subject"] = f"&{variable(subject[0])}" if subject else "nullptr"
    statement = function.form.statement.format(call=call, **fields)
    handle = raw(subject[0].names[0]) if subject else "no_subject{}"
    lines = conversions(function) + [f"{statement};"]
    if function.name.startswith("T_"):
        handle = "tool_call{}"
        lines = ["require_tools();"] * (function.name != "T_init_thread") + lines
    if function.is_ulfm:
        lines.insert(0, "note_ulfm();")
    finder = f"[&] {{ return subject_of({handle}); }}"
    return [
        f'return guarded<{str(function.is_locked).lower()}>("{function.c_name}", {finder}, [&] {{',
        *(f"  {line}" for line in lines),
        "});",
    ]


def definition(function: Function, abi: str) -> str:
    lines = "".join(f"  {line}\n" for line in body(function))
    exported = '[[gnu::visibility("default")]]'
    others = c_aliases(function.c_name) if abi == "openmpi" else []
    aliases = ", ".join([function.c_name, *others, *(f"P{name}" for name in others)])
    return (
        f'{exported} {prototype(function, "P", raw)} {{\n{lines}}}\n'
        f'{exported} [[gnu::weak, gnu::alias("P{function.c_name}")]] '
        f"decltype(P{function.c_name}) {aliases};\n"
    )


def implementation_header(chapter: Chapter) -> str:
    declarations = {
        f"{function.result} {function.implementation}("
        + ", ".join(f"{parameter.kind.cpp_type} /*{parameter.names[0]}*/" for parameter in passed(function))
        + ");": None
        for function in chapter.functions
    }
    includes = [f'#include "{path}"' for path in ["mpi_api/core/arguments.hpp", *chapter.includes]]
    return "\n".join([NOTICE, "#pragma once", *includes, "namespace troupe::api {", *declarations, "}", ""])


def source(chapter: Chapter, abi: str) -> str:
    return "\n".join(
        [
            NOTICE,
            f'#include "calls/{chapter.name}.hpp"',
            '#include "mpi_api/core/guarded.hpp"',
            '#pragma GCC diagnostic ignored "-Wunused-parameter"',
            "using namespace troupe;",
            "using namespace troupe::api;",
            'extern "C" {',
            *(definition(function, abi) for function in chapter.functions),
            "}",
            "",
        ]
    )
