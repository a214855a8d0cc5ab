add_library(wavesmith_sdk INTERFACE)
add_library(wavesmith::sdk ALIAS wavesmith_sdk)
target_include_directories(wavesmith_sdk INTERFACE include)
target_link_libraries(wavesmith_sdk INTERFACE fmt::fmt)

# The real loader behind a C interface, for our suites and those of other projects. It finds plugins
# and configs from its own place.
add_library(wavesmith_harness SHARED testing/harness/graph.cpp testing/harness/json.cpp)
target_link_libraries(wavesmith_harness PRIVATE wavesmith_pipeline nlohmann_json::nlohmann_json)
target_compile_options(wavesmith_harness PRIVATE -O0)
target_link_options(wavesmith_harness PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/testing/harness/exports.map)
set_target_properties(wavesmith_harness PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(BUILD_TESTING)
  # Shared, so that each suite links in a moment.
  add_library(wavesmith_testing SHARED testing/doctest_main.cpp testing/testing.cpp)
  add_library(wavesmith::testing ALIAS wavesmith_testing)
  target_link_libraries(wavesmith_testing
    PUBLIC wavesmith::sdk doctest::doctest
    PRIVATE wavesmith_harness)
  target_compile_options(wavesmith_testing PRIVATE -O0)
  set_source_files_properties(testing/doctest_main.cpp PROPERTIES
    COMPILE_OPTIONS -fvisibility=default)

  wavesmith_add_test(formula_test tests/formula_test.cpp)
  wavesmith_add_test(numeric_test tests/numeric_test.cpp)
endif()
