#!/bin/sh
# Installed as ompi_info and mpichversion, which scripts run to learn what the MPI in their PATH can do. Without
# it they would ask another MPI.
version=@PROJECT_VERSION@
prefix=$(dirname "$(dirname "$(readlink -f "$0")")")

case " $* " in
  *" --version "* | *" -V "* | *" -v "*) echo "Troupe v$version" ;;
  *" --parsable "* | *" --parseable "* | *" -parsable "*)
    printf '%s\n' "package:Troupe" "ident:$version" "path:prefix:$prefix" "mpi-api:version:full:5.0" \
      "mca:mpi:base:param:mpi_built_with_cuda_support:value:false" \
      "mca:mpi:base:param:mpi_built_with_rocm_support:value:false"
    ;;
  *)
    printf '%24s: %s\n' Package Troupe Version "$version" Prefix "$prefix" "MPI API" 5.0 \
      "Thread support" "posix (MPI_THREAD_MULTIPLE: yes)" "Fault Tolerance support" yes
    ;;
esac
