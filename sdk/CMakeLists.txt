add_library(wavesmith_sdk INTERFACE)
add_library(wavesmith::sdk ALIAS wavesmith_sdk)
target_include_directories(wavesmith_sdk INTERFACE include)
target_link_libraries(wavesmith_sdk INTERFACE fmt::fmt)

if(BUILD_TESTING)
  # Shared, so that each suite links in a moment. It finds plugins and configs from its own place.
  add_library(wavesmith_testing SHARED
    testing/doctest_main.cpp testing/json.cpp testing/process.cpp testing/test_graph.cpp)
  add_library(wavesmith::testing ALIAS wavesmith_testing)
  target_link_libraries(wavesmith_testing
    PUBLIC wavesmith::sdk doctest::doctest
    PRIVATE wavesmith_pipeline nlohmann_json::nlohmann_json)
  target_compile_options(wavesmith_testing PRIVATE -O0)
  set_source_files_properties(testing/doctest_main.cpp PROPERTIES
    COMPILE_OPTIONS -fvisibility=default)
  set_target_properties(wavesmith_testing PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

  wavesmith_add_test(formula_test tests/formula_test.cpp)
  wavesmith_add_test(numeric_test tests/numeric_test.cpp)
endif()
