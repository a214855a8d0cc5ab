add_library(wavesmith_sdk INTERFACE)
add_library(wavesmith::sdk ALIAS wavesmith_sdk)
target_include_directories(wavesmith_sdk INTERFACE include)
target_link_libraries(wavesmith_sdk INTERFACE ${WAVESMITH_FMT})

add_subdirectory(allocator)
add_subdirectory(launcher)

if(BUILD_TESTING)
  # Shared, so that each suite links in a moment. But exceptions pass between it and the suites, so
  # they must have one copy of the standard library between them.
  set(linkage SHARED)
  if(WAVESMITH_STANDARD_LIBRARY MATCHES "\\.a$")
    set(linkage STATIC)
  endif()
  add_library(wavesmith_testing ${linkage} testing/doctest_main.cpp testing/testing.cpp)
  add_library(wavesmith::testing ALIAS wavesmith_testing)
  target_link_libraries(wavesmith_testing
    PUBLIC wavesmith::sdk doctest::doctest
    PRIVATE wavesmith_harness)
  target_compile_options(wavesmith_testing PRIVATE -O0)
  set_source_files_properties(testing/doctest_main.cpp PROPERTIES
    COMPILE_OPTIONS -fvisibility=default)

  wavesmith_add_test(approximations_test tests/approximations_test.cpp)
  target_compile_options(approximations_test PRIVATE -O1)
  wavesmith_add_test(formula_test tests/formula_test.cpp)
  wavesmith_add_test(numeric_test tests/numeric_test.cpp)
endif()
