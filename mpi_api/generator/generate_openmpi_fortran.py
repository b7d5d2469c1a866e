"""Makes the procedures of libmpi_mpifh.so.40, for Fortran programs that were built against Open MPI."""

import argparse
from pathlib import Path

from fortran_arguments import Procedure, Role, procedures
from fortran_calls import body, definition, source
from generate import API, write_if_changed
from openmpi_names import RANKS, SIZES, c_aliases, f08_entry
from table import Table

EXPORTED = '[[gnu::visibility("default")]]'


def statements(procedure: Procedure) -> list[str]:
    """A callback is given Fortran's handle, which is not C's here."""
    lines = body(procedure, False)
    made = procedure.arguments[-1] if procedure.having(Role.CALLBACK) else None
    if made and made.element in ("MPI_Op", "MPI_Errhandler"):
        kind = made.element.removeprefix("MPI_").lower()
        lines.append(f"if (*ierror == MPI_SUCCESS) troupe_fortran_mark_{kind}(*f_{made.name});")
    return lines


def exported(procedure: Procedure) -> str:
    own = f"plain_{procedure.name}"
    names = [procedure.name, *c_aliases(procedure.name)]
    names += [f"{procedure.name}_cptr"] * bool(procedure.having(Role.POINTER))
    text = definition(procedure, own, statements(procedure), [f"{name}_" for name in names])
    return f'{text}\n{EXPORTED} [[gnu::alias("{own}")]] decltype({own}) {", ".join(map(f08_entry, names))};'


def size_of(kind: str, size: int) -> str:
    own = f"size_of_{kind}"
    names = ", ".join(f"{prefix}mpi_sizeof_{kind}_{rank}_" for prefix in ("", "p") for rank in RANKS)
    return (
        f"void {own}(void*, int* size, int* ierror) "
        f"{{ *size = {size}; finish(ierror, MPI_SUCCESS); }}\n"
        f'{EXPORTED} [[gnu::alias("{own}")]] decltype({own}) {names};'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="where the C++ functions go")
    texts = [exported(procedure) for procedure in procedures(Table(API)) if not procedure.is_large]
    texts += [size_of(kind, size) for kind, size in SIZES.items()]
    write_if_changed(parser.parse_args().source, source(texts))


if __name__ == "__main__":
    main()
