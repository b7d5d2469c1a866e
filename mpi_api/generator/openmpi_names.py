"""The further names under which programs for Open MPI, and its library for mpi_f08, call functions."""

import re

# Version 4 has the persistent collectives as an extension.
EXTENSION = re.compile(
    r"MPI_(Barrier|Bcast|Gatherv?|Scatterv?|(Neighbor_a|A)ll(gatherv?|toall[vw]?)"
    r"|Allreduce|Reduce\w*|Scan|Exscan)_init"
)
# MPI_Sizeof has a procedure for each of these types, and each rank of array.
SIZES = {
    "character": 1,
    "logical": 4,
    **{f"int{bits}": bits // 8 for bits in (8, 16, 32, 64)},
    **{f"real{bits}": bits // 8 for bits in (32, 64, 128)},
    **{f"complex{bits}": bits // 4 for bits in (32, 64, 128)},
}
RANKS = ["scalar", *(f"r{rank}" for rank in range(1, 16))]


def c_aliases(name: str) -> list[str]:
    return [name.replace("MPI_", "MPIX_")] if EXTENSION.fullmatch(name) else []


def f08_entry(name: str) -> str:
    """What libmpi_usempif08 calls for a procedure. Its arguments are those of mpif.h."""
    return f"o{name.lower()}_f"
