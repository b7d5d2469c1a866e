troupe_library(policy FOLDERS policy)
target_include_directories(troupe_policy PUBLIC ${PROJECT_SOURCE_DIR}/include)

# A separate library, with the only CAF system in a rank. mpicxx links it only into programs that call it, so
# other programs have no thread, branch or library for it.
file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp remote/*.cpp services/*.cpp)
add_library(troupe_native SHARED ${sources})
set_target_properties(troupe_native PROPERTIES OUTPUT_NAME troupe_actors SOVERSION 1 INSTALL_RPATH $ORIGIN
                                               LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(troupe_native PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(troupe_native PUBLIC mpi_abi CAF::core PRIVATE troupe_policy troupe_model troupe_os)
target_link_options(troupe_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                          LINKER:--no-undefined LINKER:-z,nodelete)
install(TARGETS troupe_native LIBRARY DESTINATION lib)
