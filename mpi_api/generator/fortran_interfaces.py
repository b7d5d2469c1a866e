"""Writes the interface blocks of the modules mpi and mpi_f08."""

import textwrap
from collections import defaultdict

from fortran_arguments import Argument, Procedure, Role

INTEGERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
}
# They differ from their twins only in a callback, by which Fortran cannot choose.
KEEPS_LARGE_NAME = {"MPI_Op_create_c", "MPI_Register_datarep_c"}


def statement(text: str) -> str:
    return " &\n    ".join(textwrap.wrap(text, 110, break_long_words=False))


def type_of(argument: Argument, is_f08: bool) -> str:
    if argument.role in (Role.HANDLE, Role.STATUS):
        return f"type({argument.element})" if is_f08 else "integer"
    if argument.role in (Role.POINTER, Role.DETACHED):
        return "type(c_ptr)" if is_f08 else INTEGERS["MPI_Aint"]
    if argument.role == Role.NUMBER:
        return INTEGERS[argument.element]
    return "logical" if argument.role == Role.LOGICAL else "character(len=*)"


def shape_of(argument: Argument, is_f08: bool) -> str:
    extents = ["MPI_STATUS_SIZE"] * (argument.role == Role.STATUS and not is_f08)
    if argument.rank == 2:
        extents.append("count" if argument.role == Role.STRING else "3")
    extents += ["*"] * (argument.rank > 0)
    return f"({', '.join(extents)})" if extents else ""


def declaration(procedure: Procedure, argument: Argument, is_f08: bool) -> str:
    name = argument.name
    if argument.role == Role.CALLBACK:
        return f"procedure({argument.element}) :: {name}" if is_f08 else f"external :: {name}"
    if argument.role == Role.BUFFER and procedure.needs_true_address:
        return f"type(*), asynchronous, target{', intent(in)' * (not argument.is_written)} :: {name}(..)"
    if argument.role == Role.BUFFER and is_f08:
        return f"type(*){', intent(in)' * (not argument.is_written)} :: {name}(..)"
    if argument.role in (Role.BUFFER, Role.DETACHED) and not is_f08:
        return f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n!DIR$ IGNORE_TKR {name}\ntype(*) :: {name}(*)"
    # Never INTENT(OUT): the compiler would drop the value of an argument that a call leaves as it is.
    attributes = ", intent(inout)" if argument.is_written else ", intent(in)"
    if procedure.starts_request and (argument.rank or name in ("extra_state", "flag", "newcomm")):
        attributes += ", asynchronous, target"
    return f"{type_of(argument, is_f08)}{attributes} :: {name}{shape_of(argument, is_f08)}"


def interface_body(procedure: Procedure, name: str, is_f08: bool) -> str:
    names = [argument.name for argument in procedure.arguments] + ["ierror"] * procedure.has_ierror
    lines = [declaration(procedure, argument, is_f08) for argument in procedure.arguments]
    lines += [f"integer{', optional' * is_f08}, intent(out) :: ierror"] * procedure.has_ierror
    result = procedure.function.c_result
    if result:
        lines.append(f"{INTEGERS.get(result, 'double precision')} :: {name}")
    # Otherwise gfortran copies a section such as a(:)%x.
    label = name.lower() + "_fts" * (not is_f08)
    binding = f' bind(C,name="{label}")' * procedure.needs_true_address
    unit = "function" if result else "subroutine"
    return "\n".join(
        [statement(f"{unit} {name}({', '.join(names)}){binding}"), "import", *lines, f"end {unit}"]
    )


def block(generic_name: str, bodies: list[str]) -> str:
    return "\n".join([f"interface {generic_name}".strip(), *bodies, "end interface"])


def for_mpi(procedures: list[Procedure], prefix: str) -> list[str]:
    """Few are generic, since a generic procedure takes no array of another rank, as old programs pass."""
    blocks = []
    for procedure in procedures:
        if procedure.is_large:
            continue
        name = prefix + procedure.name
        body = interface_body(procedure, name, False)
        if procedure.having(Role.POINTER):
            twin = interface_body(procedure, f"{name}_cptr", False).replace(
                f"{INTEGERS['MPI_Aint']}, intent(inout) :: baseptr", "type(c_ptr), intent(inout) :: baseptr"
            )
            blocks.append(block(name, [body, twin]))
        else:
            blocks.append(block("", [body]))
    return blocks


def for_mpi_f08(procedures: list[Procedure], prefix: str) -> list[str]:
    """A call for large counts shares its generic name, and is left out if its types are the same."""
    generics: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
    for procedure in procedures:
        if procedure.is_in_f08:
            name = procedure.name if procedure.name in KEEPS_LARGE_NAME else procedure.name.removesuffix("_c")
            types = tuple(each.element.replace("MPI_Count", "MPI_Aint") for each in procedure.arguments)
            generics[name].setdefault(types, interface_body(procedure, prefix + procedure.f08_name, True))
    return [block(prefix + name, list(bodies.values())) for name, bodies in generics.items()]


def interfaces(procedures: list[Procedure], is_f08: bool) -> str:
    write = for_mpi_f08 if is_f08 else for_mpi
    return "\n".join(write(procedures, "") + write(procedures, "P"))
