troupe_library(inspection FOLDERS . LINKS troupe_protocol troupe_shm nlohmann_json::nlohmann_json)
optimize_for_size(troupe_inspection)
