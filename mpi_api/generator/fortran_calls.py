"""Writes what Fortran programs link to: functions that convert their arguments, and call those of C."""

import re

from bindings import NOTICE
from fortran_arguments import Argument, BufferUse, Procedure, Role

# Calls that fortran/callbacks.hpp or fortran/strings.hpp makes, from Fortran's own arguments.
BY_HAND = re.compile(
    r"Grequest_start|Register_datarep|Comm_spawn\w*|Info_get_string|Session_get_nth_pset"
    r"|(Comm|Type|Win)_([gs]et_attr|create_keyval)|Attr_(put|get)|Keyval_create"
)
COMPLETES = re.compile(r"(Wait|Test)(all|any|some)?|Request_get_status\w*")
KEEPS_LEADING_BLANKS = {"comm_name", "type_name", "win_name", "string"}
# The kinds that are a buffer, its count and its datatype, and where another datatype may stand for those.
TYPED_BUFFERS = {"input", "output", "fetching_input"}


def variable(name: str) -> str:
    return f"f_{name}"


def declaration(argument: Argument) -> str:
    if argument.role == Role.CALLBACK:
        return f"procedure* {variable(argument.name)}"
    elements = {Role.NUMBER: argument.element, Role.STRING: "char", Role.LOGICAL: "int", Role.HANDLE: "int"}
    return f"{elements.get(argument.role, 'void')}* {variable(argument.name)}"


def lengths(procedure: Procedure) -> list[str]:
    """The length of each string follows all arguments. Open MPI's mpi_f08 passes only an int of it."""
    return [f"{argument.name}_length" for argument in procedure.having(Role.STRING)]


def signature(procedure: Procedure, name: str) -> str:
    declarations = [declaration(argument) for argument in procedure.arguments]
    declarations += ["int* ierror"] * procedure.has_ierror
    declarations += [f"int {length}" for length in lengths(procedure)]
    return f"{procedure.function.c_result or 'void'} {name}({', '.join(declarations)})"


def array_length(procedure: Procedure, argument: Argument) -> str:
    if argument.parameter.argument:
        return f"*{variable(argument.parameter.argument)}"
    if "eighbor" in procedure.name:
        return f"neighbor_count(f_comm, {str(argument.name == 'sendtypes').lower()})"
    return "peer_count(f_comm, f_sendbuf)" if argument.name == "sendtypes" else "peer_count(f_comm, nullptr)"


def handle(procedure: Procedure, argument: Argument) -> str:
    name, called = variable(argument.name), procedure.function.name
    length = array_length(procedure, argument) if argument.rank else "1"
    if argument.element == "MPI_Request":
        if COMPLETES.fullmatch(called):
            flag = "f_flag" if procedure.having(Role.LOGICAL) else "nullptr"
            by_value = "*" * (called == "Request_get_status")
            return f"{by_value}completed_requests({name}, {length}, {flag}).get()"
        if called in ("Start", "Startall"):
            return f"started_requests({name}, {length}).get()"
        if called == "Request_free":
            return f"freed_request({name}).get()"
    if argument.rank:
        return f"handle_array<{argument.element}>({name}, {length}).get()"
    if argument.name == "newcomm" and procedure.starts_request:
        return "future.get()"
    if argument.is_written or called == "Cancel":
        return f"handle_variable<{argument.element}>({name}).get()"
    return f"handle<{argument.element}>({name})"


def number(procedure: Procedure, argument: Argument) -> str:
    name, kind = variable(argument.name), argument.parameter.kind
    if argument.element == "int" and kind.c_types in (["MPI_Aint*"], ["const MPI_Aint[]"]):
        return f"widened({name}, *f_count).get()" if argument.rank else f"narrowed({name}).get()"
    if argument.name == "index" and not argument.rank:
        return f"index_from_1({name}).get()"
    if argument.name == "array_of_indices":
        return f"indices_from_1({name}, f_outcount).get()"
    if kind.name == "rank_ranges":
        return f"reinterpret_cast<int(*)[3]>({name})"
    if kind.name.startswith("edge_weights"):
        return f"weights({name})"
    return name if argument.rank or argument.is_written or kind.name == "pointer" else f"*{name}"


def conversion(procedure: Procedure, argument: Argument, is_f08: bool) -> str:
    name = variable(argument.name)
    if argument.role == Role.HANDLE:
        return handle(procedure, argument)
    if argument.role in (Role.NUMBER, Role.LOGICAL):
        return number(procedure, argument)
    if argument.role == Role.STRING:
        form = "name_in" if argument.name in KEEPS_LEADING_BLANKS else "string_in"
        return f"{'string_out' if argument.is_written else form}({name}, {argument.name}_length).get()"
    return {
        Role.ABSENT: "{}",
        Role.STATUS: f"status({name})",
        Role.BUFFER: f"buffer({name})",
        Role.CALLBACK: f"reinterpret_cast<{argument.element}*>({name})",
        Role.POINTER: name,
        Role.DETACHED: f"detached({name if is_f08 else 'nullptr'}).get()",
    }[argument.role]


def body(procedure: Procedure, is_f08: bool) -> list[str]:
    if BY_HAND.fullmatch(procedure.function.name):
        given = [variable(argument.name) for argument in procedure.arguments] + lengths(procedure)
        return [f"finish(ierror, {procedure.name.removeprefix('MPI_').lower()}({', '.join(given)}));"]
    converted = [
        conversion(procedure, argument, is_f08)
        for argument in procedure.c_arguments
        if argument.element != "..."
    ]
    call = f"{procedure.name}({', '.join(converted)})"
    if "future.get()" in converted:
        return [
            "future_comm future(f_newcomm);",
            f"const int code = {call};",
            "future.follow(code, f_request);",
            "finish(ierror, code);",
        ]
    if procedure.has_ierror:
        return [f"finish(ierror, {call});"]
    return [f"return {call};" if procedure.function.c_result else f"{call};"]


def section_body(procedure: Procedure, contiguous: str) -> list[str]:
    """Makes an address of each descriptor, and calls the function that takes addresses."""
    use = procedure.buffer_use
    lines = [f"sections buffers(buffer_use::{use.name.lower()});"]
    for argument in procedure.having(Role.BUFFER):
        given = [variable(argument.name), str(argument.is_written).lower()]
        if argument.parameter.kind.name in TYPED_BUFFERS and use != BufferUse.CALL:
            given += map(variable, argument.parameter.names[1:])
        lines.append(f"{given[0]} = buffers.add({', '.join(given)});")
    if use in (BufferUse.REQUEST, BufferUse.UNBOUNDED):
        subject = next((each for each in procedure.arguments if each.parameter.kind.is_subject), None)
        holder = f"{subject.element[4:].lower()}, *{variable(subject.name)}" if subject else "none, 0"
        refusal = f'troupe_fortran_refuse("{procedure.name}", holder::{holder}, buffers.problem())'
        lines.append(f"if (buffers.problem() != nullptr) return finish(ierror, {refusal});")
    given = [variable(argument.name) for argument in procedure.arguments] + ["&code"] + lengths(procedure)
    return lines + [
        "int code = MPI_SUCCESS;",
        f"{contiguous}({', '.join(given)});",
        *["buffers.follow(code, f_request);"] * (use == BufferUse.REQUEST),
        "finish(ierror, code);",
    ]


def definition(procedure: Procedure, name: str, lines: list[str], symbols: list[str]) -> str:
    """Each symbol comes with its profiling name."""
    alias = f'[[gnu::visibility("default"), gnu::weak, gnu::alias("{name}")]] decltype({name})'
    exports = [f"{alias} {symbol}, p{symbol};" for symbol in map(str.lower, symbols)]
    return "\n".join([f"{signature(procedure, name)} {{", *(f"  {line}" for line in lines), "}", *exports])


def definitions(procedure: Procedure) -> list[str]:
    """A handle of mpi_f08 has the layout of an INTEGER, so most functions serve all three interfaces."""
    plain, other = f"plain_{procedure.name}", f"f08_{procedure.name}"
    old = [] if procedure.is_large else [f"{procedure.name}_"]
    if old and procedure.having(Role.POINTER):
        old.append(f"{procedure.name}_cptr_")
    f08 = [f"{procedure.f08_name}_"] * procedure.is_in_f08
    if procedure.needs_true_address:
        # These are BIND(C), and so have no underscore.
        f08 = [procedure.f08_name] * procedure.is_in_f08 + [f"{procedure.name}_fts"] * (
            not procedure.is_large
        )
    if procedure.having(Role.BUFFER):
        return [
            definition(procedure, plain, body(procedure, False), old),
            definition(procedure, other, section_body(procedure, plain), f08),
        ]
    if procedure.having(Role.DETACHED):
        return [definition(procedure, plain, body(procedure, False), old)] * len(old) + [
            definition(procedure, other, body(procedure, True), f08)
        ]
    return [definition(procedure, plain, body(procedure, False), old + f08)]


def source(texts: list[str]) -> str:
    headers = ["arguments", "callbacks", "requests", "sections", "strings"]
    return "\n".join(
        [
            NOTICE,
            *(f'#include "fortran/{header}.hpp"' for header in headers),
            '#pragma GCC diagnostic ignored "-Wunused-parameter"',
            "using namespace troupe::fortran;",
            'extern "C" {',
            *texts,
            "}",
            "",
        ]
    )
