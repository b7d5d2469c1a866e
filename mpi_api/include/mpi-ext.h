/* Programs written for Open MPI include this for ULFM, which Troupe declares in mpi.h. */
#ifndef TROUPE_MPI_EXT_H
#define TROUPE_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ISHRINK 1

#endif
