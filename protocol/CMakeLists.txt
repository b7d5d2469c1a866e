troupe_library(protocol FOLDERS messages wire LINKS troupe_model)
# Apart, so that ranks do not load libsodium.
troupe_library(auth FOLDERS auth LINKS troupe_protocol ${SODIUM_LIBRARY})
target_include_directories(troupe_auth SYSTEM PUBLIC ${sodium_INCLUDE_DIRS})
