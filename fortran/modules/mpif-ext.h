! Programs written for Open MPI include this for ULFM, which Troupe
! declares in mpif.h.
