# The folders are read in order, so tests/cli and tests/hip have had their turn.
if(NOT TARGET hip_mock)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

set(environment
  PYTHONDONTWRITEBYTECODE=1
  WAVESMITH=$<TARGET_FILE:wavesmith>
  TEST_PLUGINS=$<TARGET_FILE_DIR:Probe>
  MOCK_FOLDER=$<TARGET_FILE_DIR:hip_mock>)
foreach(suite page slurm)
  add_test(NAME sweep_${suite}_test COMMAND Python3::Interpreter -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(sweep_${suite}_test PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
