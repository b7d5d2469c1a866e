"""Reads an ABI's constants, and writes them for C programs and for the C layer."""

from dataclasses import dataclass
from pathlib import Path

from table import statements


@dataclass(frozen=True)
class Constant:
    c_type: str
    name: str
    value: str
    # In Open MPI's ABI, the variable whose address a handle is.
    variable: str = ""


def read_constants(path: Path) -> list[Constant]:
    constants = []
    c_type = ""
    for line in statements(path):
        if line.startswith("["):
            c_type = line.strip("[]")
        else:
            constants.append(Constant(c_type, *line.split()))
    return constants


def object_type(constant: Constant) -> str:
    return f"{constant.c_type.removeprefix('extra ')}_object"


def c_definition(constant: Constant) -> str:
    if constant.variable:
        declaration = f'[[gnu::visibility("default")]] extern {object_type(constant)} {constant.variable};'
        return f"{declaration}\n#define {constant.name} (&{constant.variable})"
    if constant.c_type in ("macro", "alias", "int", "error class"):
        value = f"({constant.value})" if constant.value.startswith("-") else constant.value
        return f"#define {constant.name} {value}"
    return f"#define {constant.name} (({constant.c_type.removeprefix('removed ')}){constant.value})"


def core_name(constant: Constant) -> str:
    """The core's enumerator for a constant."""
    name = constant.name.split("_", 1)[1].removeprefix("ERR_").lower()
    if constant.c_type == "MPI_Datatype":
        return (f"two_{name[1:]}" if name.startswith("2") else name) + "_"
    return name


def constant_lists(constants: list[Constant]) -> str:
    """Lists that pair the ABI's constants with the core's enumerators, as X(constant, value, enumerator)."""
    lines = ["// Generated from the ABI's constants.", "#pragma once"]
    for macro, c_type in [("ERROR_CLASSES", "error class"), ("DATATYPES", "MPI_Datatype"), ("OPS", "MPI_Op")]:
        rows = [
            f"X({constant.name}, {constant.value}, {core_name(constant)})"
            for constant in constants
            if constant.c_type == c_type and not constant.name.endswith("_NULL")
        ]
        lines.append(" \\\n  ".join([f"#define TROUPE_{macro}(X)", *rows]))
    objects = [
        f"X({object_type(each)}, {each.variable}, {each.value})" for each in constants if each.variable
    ]
    lines.append(" \\\n  ".join(["#define TROUPE_OBJECTS(X)", *objects]))
    tool_errors = [constant.name for constant in constants if constant.name.startswith("MPI_T_ERR_")]
    lines.append(f"#define TROUPE_TOOL_ERRORS {', '.join(tool_errors)}")
    return "\n".join(lines) + "\n"
