project('user', 'fortran')
executable('by_meson', 'hello.f90', dependencies: dependency('mpi', language: 'fortran', method: 'config-tool'))
