"""Writes a C function for each call of the function table, for programs/bad_arguments.c.

Each makes its call with sound arguments, in a process that is alone in `comm`. The program spoils one at a
time, and learns from a list what each is.
"""

import re
import sys
from pathlib import Path

from list_calls import arguments_of
from table import Function, Table

# These start or end MPI, or give their errors to a handler of their own. Their chapters' tests cover them.
EXCEPT = re.compile(
    r"Init|Init_thread|Finalize|Abort|Pcontrol|T_finalize|T_event_(read|copy|get_(times|so).*)"
)

HANDLES = "Comm Datatype Errhandler File Group Info Op Request Session Win".split()
# The kinds of pointer that may be null, and the names of others.
OPTIONAL_KINDS = re.compile(
    r"status|.*_(copier|deleter)|conversion_function|ignored_.*|unused_argv|root_strings?_lists"
    r"|error_codes_out|t_(object|text|maybe_.*|datatypes_out|displacements_out)"
    r"|(event_.*|query_|free_|cancel_)function"
)
OPTIONAL_NAMES = re.compile(r"extra_state|attribute_val|user_data|location|argv")
# These arguments take any value, mean nothing to a lone process, or are not what their names suggest.
UNSPOILED = re.compile(
    r"(Iexscan|Exscan|Exscan_init) recvbuf|Status_set_(source source|tag tag)|Free_mem base"
    r"|T_category_get_.* indices|Type_create_darray rank|Comm_spawn_multiple count"
)

# A sound value, by the first of these that has one: a function and a name, a kind, a name, a type.
SOUND = {
    "Graphdims_get comm": "graph",
    "Graph_get comm": "graph",
    "Graph_neighbors comm": "graph",
    "Graph_neighbors_count comm": "graph",
    "Dist_graph_neighbors comm": "weighted_graph",
    "Dist_graph_neighbors_count comm": "weighted_graph",
    "Intercomm_create remote_leader": "1",
    "Type_get_contents datatype": "derived",
    "Type_get_contents_c datatype": "derived",
    "Pack_external datarep": '"external32"',
    "Unpack_external datarep": '"external32"',
    "Pack_external_size datarep": '"external32"',
    "Win_attach win": "dynamic_window",
    "Win_detach win": "dynamic_window",
    "remote_group": "other",
    "insize": "64",
    "outsize": "64",
    "intercomm": "intercomm",
    "peer_comm": "WORLD",
    "existing_info": "hints",
    "own_info": "hints",
    "comm_keyval": "comm_key",
    "type_keyval": "type_key",
    "win_keyval": "window_key",
    "keyval": "comm_key",
    "amode": "MPI_MODE_RDWR",
    "datarep": '"native"',
    "filename": "path",
    "pset_name": '"mpi://SELF"',
    "whence": "MPI_SEEK_SET",
    "lock_type": "MPI_LOCK_SHARED",
    "split_type": "MPI_COMM_TYPE_SHARED",
    "order": "MPI_ORDER_C",
    "required": "MPI_THREAD_SINGLE",
    "cb_safety": "MPI_T_CB_REQUIRE_NONE",
    "MPI_Comm": "comm",
    "MPI_Datatype": "MPI_INT",
    "MPI_Errhandler": "MPI_ERRORS_RETURN",
    "MPI_File": "file",
    "MPI_Group": "alone",
    "MPI_Info": "MPI_INFO_NULL",
    "MPI_Op": "MPI_SUM",
    "MPI_Request": "request",
    "MPI_Session": "session",
    "MPI_Win": "window",
    "MPI_T_cvar_handle": "setting",
    "MPI_T_pvar_handle": "counter",
    "MPI_T_pvar_session": "counting",
    "MPI_T_event_registration": "registration",
    "const char*": '"key"',
    "const MPI_Datatype[]": "types",
}
RANK = re.compile(r"(target_)?rank|dest|source|(local|remote)_leader")
COUNT = re.compile(r".*count|blocklength")
POSITIVE = re.compile(r".*counts|dims|degrees|indx|buflen|pset_len")
ZERO = re.compile(r"root|assertion|direction|.*disp|.*_index|partition.*_.*|partition|MPI_T_enum")


def role(function: Function, kind: str, c_type: str, name: str) -> str:
    """One of the program's `enum role`."""
    if UNSPOILED.fullmatch(f"{function.name} {name}"):
        return "anything"
    if c_type.removeprefix("MPI_") in HANDLES:
        return f"a_{c_type.removeprefix('MPI_').lower()}"
    if c_type.endswith(("*", "]")):
        is_optional = OPTIONAL_KINDS.fullmatch(kind) or (
            OPTIONAL_NAMES.fullmatch(name) and kind != "pointer_out"
        )
        if function.name.endswith(("_free", "_close", "_finalize", "_disconnect", "_commit")):
            if c_type[4:-1] in HANDLES:
                return f"a_{c_type[4:-1].lower()} | by_address"
        return "anything" if is_optional else "a_pointer"
    if COUNT.fullmatch(name):
        return "a_count"
    if RANK.fullmatch(name):
        return "a_rank"
    return "a_root" if name == "root" else "a_tag" if name.endswith("tag") else "anything"


def sound(function: Function, kind: str, c_type: str, name: str) -> str:
    is_result = c_type.endswith("*") and not c_type.startswith("const")
    for key in [c_type] if is_result else [f"{function.name} {name}", kind, name, c_type]:
        if key in SOUND:
            return SOUND[key]
    if "function" in c_type:
        return "never_called"
    if c_type.endswith(("*", "]")):
        return "fresh(1)" if POSITIVE.fullmatch(name) else "fresh(0)"
    return "0" if RANK.fullmatch(name) or ZERO.fullmatch(name) or ZERO.fullmatch(c_type) else "1"


def definition(function: Function) -> str:
    given = [
        f"({c_type.replace('[][3]', '(*)[3]').replace('[]', '*')})"
        f"pick({index}, (intptr_t){sound(function, kind, c_type, name)})"
        for index, (kind, c_type, name) in enumerate(arguments_of(function))
    ]
    return f"static int call_{function.c_name}(void) {{ return {function.c_name}({', '.join(given)}); }}"


def entry(function: Function) -> str:
    roles = "".join(
        f'{{"{name}", {role(function, kind, c_type, name)}}}, '
        for kind, c_type, name in arguments_of(function)
    )
    return f'  {{"{function.c_name}", call_{function.c_name}, {{{roles}{{0}}}}}},'


def main() -> None:
    functions = [
        function
        for chapter in Table(Path(sys.argv[1])).chapters
        for function in chapter.functions
        if not function.c_result and not EXCEPT.fullmatch(function.name)
    ]
    lines = [
        *map(definition, functions),
        "static const struct call calls[] = {",
        *map(entry, functions),
        "};",
        "",
    ]
    Path(sys.argv[2]).write_text("\n".join(lines))


if __name__ == "__main__":
    main()
