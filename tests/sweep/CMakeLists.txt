# The folders are read in order, so tests/cli and tests/hip have had their turns.
if(NOT TARGET hip_mock)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

set(WAVESMITH_PLUGIN_DIR ${CMAKE_CURRENT_BINARY_DIR}/plugins)
wavesmith_add_plugin(Corner SOURCES Corner.cpp)
target_compile_options(Corner PRIVATE -O0)
wavesmith_add_plugin(Greedy SOURCES Greedy.cpp)
target_compile_options(Greedy PRIVATE -O0)

set(environment
  PYTHONDONTWRITEBYTECODE=1
  WAVESMITH=$<TARGET_FILE:wavesmith>
  CORNER=$<TARGET_FILE:Corner>
  SANITIZED=${WAVESMITH_SANITIZE}
  PROBE=$<TARGET_FILE:Probe>
  MOCK_HIP=$<TARGET_FILE:hip_mock>)
foreach(suite device folder input machine resume sharing shipped sizes variants)
  add_test(NAME sweep_${suite}_test COMMAND Python3::Interpreter -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(sweep_${suite}_test PROPERTIES ENVIRONMENT "${environment}")
endforeach()
