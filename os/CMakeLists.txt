troupe_library(os . fmt::fmt)
