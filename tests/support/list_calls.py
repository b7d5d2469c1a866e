"""Writes a C function for each communicating call of the function table, for programs/every_call.c.

Each makes its call as rank 0 of two, with rank 1 as the peer, the root or the target.
"""

import re
import sys
from pathlib import Path

from bindings import c_declaration, subject_of
from table import PLAIN, Function, Table

# Those that communicate, although they have no form and make no object.
ALSO = re.compile(
    r"I?m?probe|Fetch_and_op|Compare_and_swap|Win_fence"
    r"|File_(set_size|preallocate|set_view|sync|seek_shared)",
    re.IGNORECASE,
)
# These work whatever has happened (fault rule 13).
REPAIRS = re.compile(r"MPIX_Comm_i?shrink")
# These need not involve the peer.
LOCAL = re.compile(r"Comm_i?flush_buffer|File_i?(read|write)(_at|_shared)?")

BY_NAME = {
    "amode": "MPI_MODE_RDWR",
    "datarep": '"native"',
    "filename": "path",
    "local_comm": "MPI_COMM_SELF",
    "result_addr": "result",
    "split_type": "MPI_COMM_TYPE_SHARED",
    "whence": "MPI_SEEK_SET",
    **dict.fromkeys(["assertion", "local_leader", "target_disp", "disp", "n", "indegree", "outdegree"], "0"),
}
BY_TYPE = {
    "MPI_Comm": "comm",
    "MPI_Win": "window",
    "MPI_File": "file",
    "MPI_Group": "everyone",
    "MPI_Info": "MPI_INFO_NULL",
    "MPI_Datatype": "MPI_INT",
    "MPI_Op": "MPI_SUM",
    "MPI_Comm*": "&made_comm",
    "MPI_Request*": "&request",
    "MPI_Status*": "MPI_STATUS_IGNORE",
    "const void*": "out",
    "void*": "in",
    "const char*": '"unused"',
    "const MPI_Datatype[]": "(MPI_Datatype[]){MPI_INT, MPI_INT}",
}


def communicates(function: Function) -> bool:
    subject = subject_of(function)
    if not subject or subject[0].kind.c_types[0] not in ("MPI_Comm", "MPI_Win", "MPI_File"):
        return False
    makes_object = any(
        parameter.kind.c_types[0] in ("MPI_Comm*", "MPI_Win*", "MPI_File*")
        for parameter in function.parameters
    )
    return function.form != PLAIN or makes_object or bool(ALSO.fullmatch(function.name))


def arguments_of(function: Function) -> list[tuple[str, str, str]]:
    """The kind, the C type and the name of each."""
    return [
        (parameter.kind.name, c_declaration(c_type, "", function.is_large).replace(" [", "[").strip(), name)
        for parameter in function.c_parameters
        for c_type, name in zip(parameter.kind.c_types, parameter.names)
    ]


def argument(kind: str, c_type: str, name: str) -> str:
    if kind == "intercomm":
        return "intercomm"
    if name in BY_NAME or c_type in BY_TYPE:
        return BY_NAME.get(name) or BY_TYPE[c_type]
    if name == "edges":
        return "(int[]){0}"
    if c_type.endswith(("*", "[]")):
        element = c_type.removesuffix("[]") if c_type.endswith("[]") else c_type[:-1]
        holds_numbers = element in ("const int", "const MPI_Count", "const MPI_Aint")
        return f"({element}[2]){{{'1, 1' if holds_numbers else '0'}}}"
    return "1"


def invocation(function: Function) -> str:
    arguments = [argument(kind, c_type, name) for kind, c_type, name in arguments_of(function)]
    call = f"{function.c_name}({', '.join(arguments)})"
    if function.name.endswith("_begin"):
        end = f"MPI_{function.name.removesuffix('_begin')}_end(file, in, MPI_STATUS_IGNORE)"
        return f"{call} == MPI_SUCCESS ? {end} : MPI_ERR_OTHER"
    return call


def entry(function: Function) -> str:
    traits = {
        "is_persistent": function.name.endswith("_init"),
        "is_access": subject_of(function)[0].kind.c_types[0] == "MPI_Win" and function.name != "Win_fence",
        "is_local": bool(LOCAL.fullmatch(function.name)),
        "is_repair": bool(REPAIRS.fullmatch(function.name)),
    }
    fields = "".join(f", .{name} = true" for name, holds in traits.items() if holds)
    return f'  {{"{function.c_name}", call_{function.c_name}{fields}}},'


def main() -> None:
    chapters = Table(Path(sys.argv[1])).chapters
    functions = [function for chapter in chapters for function in chapter.functions if communicates(function)]
    lines = [f"static int call_{each.c_name}(void) {{ return {invocation(each)}; }}" for each in functions]
    lines += ["static const struct call calls[] = {", *map(entry, functions), "};", ""]
    Path(sys.argv[2]).write_text("\n".join(lines))


if __name__ == "__main__":
    main()
