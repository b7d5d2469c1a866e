# A toolchain file for building on Debian for aarch64, with the libraries of its arm64 packages. docs/installing.md
# has the commands.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
set(ENV{PKG_CONFIG_LIBDIR} /usr/lib/aarch64-linux-gnu/pkgconfig:/usr/share/pkgconfig)
# The build host's would make modules for the wrong processor. mpifort makes them on first use.
set(TROUPE_FORTRAN_COMPILER OFF CACHE FILEPATH "")
