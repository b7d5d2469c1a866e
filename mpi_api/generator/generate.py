"""Makes mpi.h and the C functions from the function table and one ABI."""

import argparse
import sys
from pathlib import Path

import bindings
from constants import Constant, c_definition, constant_lists, read_constants
from table import Table, TableError

API = Path(__file__).resolve().parent.parent


def write_if_changed(path: Path, text: str) -> None:
    """An unchanged file keeps its time, and so causes no recompilation."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def header(abi: str, constants: list[Constant], prototypes: list[str]) -> str:
    return (
        (API / "include/mpi.h.in")
        .read_text()
        .replace("@types@", (API / f"abi/{abi}.types").read_text())
        .replace("@constants@", "\n".join(c_definition(constant) for constant in constants))
        .replace("@functions@", "\n".join(prototypes))
    )


def generate(abi: str, output: Path, public_header: Path | None) -> None:
    chapters = Table(API, abi).chapters
    constants = read_constants(API / f"abi/{abi}.constants")
    prototypes = [
        f"{bindings.prototype(function, prefix)};"
        for prefix in ("", "P")
        for chapter in chapters
        for function in chapter.functions
    ]
    if public_header:
        current = [constant for constant in constants if not constant.c_type.startswith("removed ")]
        write_if_changed(public_header, header(abi, current, prototypes))
    # The C layer sees no prototypes, so a new function recompiles only its own chapter.
    write_if_changed(output / "mpi_types.h", header(abi, constants, []))
    write_if_changed(output / "constant_lists.hpp", constant_lists(constants))
    for chapter in chapters:
        write_if_changed(output / f"calls/{chapter.name}.hpp", bindings.implementation_header(chapter))
        write_if_changed(output / f"calls/{chapter.name}.cpp", bindings.source(chapter, abi))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("abi", help="the name of a pair of files in abi/")
    parser.add_argument("output", type=Path, help="the folder for the C layer's files")
    parser.add_argument("header", type=Path, nargs="?", help="where mpi.h goes, if one is wanted")
    options = parser.parse_args()
    try:
        generate(options.abi, options.output, options.header)
    except TableError as mistake:
        sys.exit(f"function table: {mistake}")


if __name__ == "__main__":
    main()
