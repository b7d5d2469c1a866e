"""Makes mpif.h, the source of the Fortran modules, and the functions behind them, from the function table."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

import fortran_calls
from constants import Constant, read_constants
from fortran_arguments import HANDLES, procedures
from fortran_interfaces import interfaces, statement
from generate import API, write_if_changed
from table import Table, TableError

TEMPLATES = API.parent / "fortran/modules"
# Each uses only those before it.
MODULES = ["types", "mpi", "mpi_f08", "extensions", "troupe"]
HANDLE_TYPES = [f"MPI_{name}" for name in HANDLES]


def fortran_constants() -> list[Constant]:
    """With decimal values, and with the type `int` unless they are handles."""
    found: dict[str, Constant] = {}
    for constant in read_constants(API / "abi/standard.constants"):
        name = constant.name
        constant = replace(constant, c_type=constant.c_type.removeprefix("removed "))
        if constant.c_type == "alias":
            found[name] = Constant(found[constant.value].c_type, name, found[constant.value].value)
        elif constant.c_type in HANDLE_TYPES:
            found[name] = Constant(constant.c_type, name, str(int(constant.value, 0)))
        elif constant.c_type in ("macro", "int", "error class") and not name.startswith(("MPI_T_", "MPI_F_")):
            # Fortran's strings have no null at their end.
            found[name] = Constant("int", name, str(int(constant.value) - name.startswith("MPI_MAX_")))
    return list(found.values())


def as_integers(constants: list[Constant]) -> str:
    return "\n".join(f"      INTEGER(4), PARAMETER :: {each.name} = {each.value}" for each in constants)


def as_handles(constants: list[Constant]) -> str:
    return "\n".join(
        f"type({each.c_type}), parameter :: {each.name} = {each.c_type}({each.value})" for each in constants
    )


def fill(template: str, parts: dict[str, str]) -> str:
    """@NAME@ stands for a part, or for the template of that name. @each handle@ repeats up to @end@."""
    text = re.sub(
        r"@each handle@\n(.*?)@end@\n",
        lambda match: "".join(match[1].replace("@Handle@", name) for name in HANDLES),
        (TEMPLATES / f"{template}.in").read_text(),
        flags=re.DOTALL,
    )
    return re.sub(r"@([\w.]+)@", lambda match: parts.get(match[1]) or fill(match[1], parts).rstrip(), text)


def generate(source: Path, modules: Path, header: Path) -> None:
    calls = procedures(Table(API))
    constants = fortran_constants()
    handles = [constant for constant in constants if constant.c_type != "int"]
    extensions = [
        prefix + call.name for call in calls if call.name.startswith("MPIX_") for prefix in ("", "P")
    ]
    extensions += [each.name for each in constants if re.search("^MPIX_|_FAILED|_REVOKED|_FT$", each.name)]
    parts = {
        "numbers": as_integers([constant for constant in constants if constant.c_type == "int"]),
        "integer_handles": as_integers(handles),
        "typed_handles": as_handles(handles),
        "mpi_interfaces": interfaces(calls, is_f08=False),
        "mpi_f08_interfaces": interfaces(calls, is_f08=True),
        "extension_names": statement(", ".join(extensions)),
    }
    texts = [text for call in calls for text in fortran_calls.definitions(call)]
    write_if_changed(source, fortran_calls.source(texts))
    write_if_changed(modules, "\n".join(fill(f"{name}.f90", parts) for name in MODULES))
    write_if_changed(header, fill("mpif.h", parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="where the C++ functions go")
    parser.add_argument("modules", type=Path, help="where the source of the modules goes")
    parser.add_argument("header", type=Path, help="where mpif.h goes")
    options = parser.parse_args()
    try:
        generate(options.source, options.modules, options.header)
    except TableError as mistake:
        sys.exit(f"function table: {mistake}")


if __name__ == "__main__":
    main()
