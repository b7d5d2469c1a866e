project('user', 'c')
executable('by_meson', '../../samples/hello.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
