troupe_library(model . troupe_os)
