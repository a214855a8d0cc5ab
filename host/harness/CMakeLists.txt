# The real loader behind a C interface, for our suites and those of other projects. It finds plugins
# and configs from its own place.
add_library(wavesmith_harness SHARED graph.cpp json.cpp)
target_link_libraries(wavesmith_harness PRIVATE wavesmith_host nlohmann_json::nlohmann_json)
target_compile_options(wavesmith_harness PRIVATE -O0)
target_link_options(wavesmith_harness PRIVATE
  LINKER:--gc-sections LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(wavesmith_harness PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
