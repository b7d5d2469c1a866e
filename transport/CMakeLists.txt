troupe_library(transport . troupe_model)
troupe_library(shm shm troupe_transport)
troupe_library(tcp tcp troupe_transport)
troupe_library(ucx ucx troupe_tcp ${CMAKE_DL_LIBS})
# Only its headers: the library is loaded when a job wants it.
target_include_directories(troupe_ucx SYSTEM PRIVATE ${ucx_INCLUDE_DIRS})
