"""Loads an MPI of the MPICH ABI by the given path, as a Python extension would."""

import ctypes
import sys

COMM_WORLD = 0x44000000

mpi = ctypes.CDLL(sys.argv[1])
size, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_size(COMM_WORLD, ctypes.byref(size))
mpi.MPI_Abi_get_version(ctypes.byref(major), ctypes.byref(minor))
mpi.MPI_Finalize()
print(f"one of {size.value}, with the ABI version {major.value}")
