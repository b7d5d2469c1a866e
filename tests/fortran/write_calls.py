"""Writes a program that calls every function of the table, and its profiling twin, in one Fortran interface.

The calls are never made: the compiler checks that each is declared, and the linker that it exists.
"""

import sys

from fortran_arguments import Argument, Procedure, Role, procedures
from fortran_interfaces import KEEPS_LARGE_NAME, statement, type_of
from generate import API
from table import Table


def variable(argument: Argument, is_f08: bool) -> str:
    if argument.role == Role.CALLBACK:
        return f"procedure({argument.element}) :: {argument.name}" if is_f08 else f"external {argument.name}"
    if argument.role == Role.BUFFER:
        return f"real :: {argument.name}(9)"
    extents = ["9"] * (argument.rank + (argument.role == Role.STATUS and not is_f08))
    shape = f"({', '.join(extents)})" if extents else ""
    return f"{type_of(argument, is_f08)} :: {argument.name}{shape}"


def caller(procedure: Procedure, is_f08: bool) -> list[str]:
    name = procedure.name if procedure.name in KEEPS_LARGE_NAME else procedure.name.removesuffix("_c")
    names = ", ".join([each.name for each in procedure.arguments] + ["ierror"] * procedure.has_ierror)
    verb = "print *," if procedure.function.c_result else "call"
    return [
        statement(f"subroutine calls_{procedure.name}({names})"),
        *(variable(argument, is_f08) for argument in procedure.arguments),
        *["integer :: ierror"] * procedure.has_ierror,
        *(statement(f"{verb} {prefix}{name}({names})") for prefix in ("", "P")),
        "end subroutine",
    ]


def main(interface: str) -> None:
    table = Table(API)
    calls = procedures(table)
    in_c = {function.c_name for chapter in table.chapters for function in chapter.functions}
    for name in in_c - {procedure.name for procedure in calls}:
        converts = name.endswith(("_c2f", "_f2c", "_toint", "_fromint")) or "f08" in name
        assert name.startswith("MPI_T_") or converts, name
    is_f08 = interface == "mpi_f08"
    print("module callers\nuse, intrinsic :: iso_c_binding, only: c_ptr")
    print("include 'mpif.h'" if interface == "mpif.h" else f"use {interface}\nimplicit none (type, external)")
    print("contains")
    for procedure in calls:
        if procedure.is_in_f08 if is_f08 else not procedure.is_large:
            print("\n".join(caller(procedure, is_f08)))
    print("end module\nprint '(a)', 'PASS'\nend")


if __name__ == "__main__":
    main(sys.argv[1])
