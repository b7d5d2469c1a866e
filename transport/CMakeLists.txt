troupe_library(transport . troupe_model)
troupe_library(shm shm troupe_transport)
