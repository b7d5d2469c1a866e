"""Says how Fortran sees each function of the table. Most of that follows from a parameter's C type."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from table import Function, Parameter, Table, TableError

HANDLES = "Comm Datatype Errhandler File Group Info Message Op Request Session Win".split()
NUMBERS = {"int", "MPI_Aint", "MPI_Count", "MPI_Offset"}
ONLY_IN_C = re.compile(r"T_\w+|\w+_(c2f|f2c|toint|fromint)|Status_\w*f08\w*")
# MPI-1 had an INTEGER where C has an address. mpi_f08 has none of its calls that were replaced.
MPI_1 = re.compile(
    r"Address|Attr_\w+|Keyval_\w+|Errhandler_(create|[gs]et)|Type_(extent|[lu]b|hvector|hindexed|struct)"
)
LOGICALS = set(
    "commute flag high is_set logical_false logical_true periods remain_dims reorder weighted".split()
)
STANDARD_NAMES = {"indx": "index", "hints": "info", "assertion": "assert", "failed": "failedgrp"}


class Role(Enum):
    ABSENT = auto()
    NUMBER = auto()
    LOGICAL = auto()
    HANDLE = auto()
    STATUS = auto()
    STRING = auto()
    BUFFER = auto()
    CALLBACK = auto()
    # An address that the call gives: an integer or a TYPE(C_PTR).
    POINTER = auto()
    DETACHED = auto()


class BufferUse(Enum):
    """How long a call uses its buffers. The names are those of `buffer_use` in fortran/sections.hpp."""

    ADDRESS = auto()
    CALL = auto()
    REQUEST = auto()
    UNBOUNDED = auto()


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    # The C type of one element.
    element: str
    rank: int
    is_written: bool
    parameter: Parameter


@dataclass(frozen=True)
class Procedure:
    function: Function
    # One for each of C's.
    c_arguments: list[Argument]

    @property
    def name(self) -> str:
        return self.function.c_name

    @property
    def is_large(self) -> bool:
        return self.name.endswith("_c")

    @property
    def is_in_f08(self) -> bool:
        return not MPI_1.fullmatch(self.function.name)

    @property
    def has_ierror(self) -> bool:
        return self.function.c_result is None and self.name != "MPI_Pcontrol"

    @property
    def arguments(self) -> list[Argument]:
        return [argument for argument in self.c_arguments if argument.role != Role.ABSENT]

    def having(self, role: Role) -> list[Argument]:
        return [argument for argument in self.c_arguments if argument.role == role]

    @property
    def starts_request(self) -> bool:
        return any(each.parameter.kind.name == "request_out" for each in self.arguments[1:])

    @property
    def buffer_use(self) -> BufferUse:
        name = self.function.name
        if re.fullmatch(
            r"Address|Get_address|Free_mem|Win_detach|Fetch_and_op|Compare_and_swap|\w+_end", name
        ):
            return BufferUse.ADDRESS
        if re.fullmatch(
            r"Put|Get|(Get_a|A)ccumulate|Win_\w+|P\w+_init|\w+_(begin|attach|attach_buffer)", name
        ):
            return BufferUse.UNBOUNDED
        return BufferUse.REQUEST if self.starts_request else BufferUse.CALL

    @property
    def needs_true_address(self) -> bool:
        """Whether a temporary copy of a buffer, as compilers make, would give a wrong result."""
        return bool(self.having(Role.BUFFER)) and self.buffer_use != BufferUse.CALL

    @property
    def f08_name(self) -> str:
        """The standard's specific name, which a profiler defines."""
        return self.name + ("_f08ts" if self.having(Role.BUFFER) else "_f08")


def role_of(name: str, element: str, kind: str) -> Role:
    if kind in ("argc", "argv", "unused_argc", "unused_argv", "anything"):
        return Role.ABSENT
    if name in LOGICALS:
        return Role.LOGICAL
    if element in NUMBERS:
        return Role.NUMBER
    if element.removeprefix("MPI_") in HANDLES:
        return Role.HANDLE
    if "_function" in element:
        return Role.CALLBACK
    if element == "void":
        return {"baseptr": Role.POINTER, "buffer_addr": Role.DETACHED}.get(name, Role.BUFFER)
    if element in ("char", "MPI_Status"):
        return Role.STRING if element == "char" else Role.STATUS
    raise TableError(f"Fortran has no type for {name}, which is of the kind {kind}")


def read_argument(function: Function, parameter: Parameter, c_type: str, name: str) -> Argument:
    c_type = re.sub(r"(\w+)\|(\w+)", r"\2" if function.is_large else r"\1", c_type)
    kind = parameter.kind.name
    element = re.split(r"[*\[]", c_type.removeprefix("const "))[0]
    rank = (
        c_type.count("[")
        + c_type.count("**")
        + (kind.startswith("edge_weights") or name == "array_of_statuses")
    )
    is_written = c_type != element and not c_type.startswith(("const ", "char*[", "char**[", "int[][3]"))
    if name in ("extra_state", "attribute_val"):
        element, is_written = "MPI_Aint", kind == "pointer_out"
    if element == "MPI_Aint" and MPI_1.fullmatch(function.name):
        element = "int"
    if function.name in ("Cancel", "Abi_set_fortran_booleans"):
        is_written = False
    role = role_of(name, element, kind)
    return Argument(STANDARD_NAMES.get(name, name), role, element, rank, is_written, parameter)


def procedures(table: Table) -> list[Procedure]:
    return [
        Procedure(
            function,
            [
                read_argument(function, parameter, c_type, name)
                for parameter in function.c_parameters
                for c_type, name in zip(parameter.kind.c_types, parameter.names)
            ],
        )
        for chapter in table.chapters
        for function in chapter.functions
        if not ONLY_IN_C.fullmatch(function.name)
    ]
