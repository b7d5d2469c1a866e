troupe_library(healing FOLDERS . LINKS troupe_collective troupe_io)
