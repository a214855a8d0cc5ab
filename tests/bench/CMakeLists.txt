if(BUILD_TESTING)
  add_executable(bench_checked_run checked_run.cpp)
  target_link_libraries(bench_checked_run PRIVATE wavesmith::testing)
  add_executable(bench_compile_again compile_again.cpp)
  target_link_libraries(bench_compile_again PRIVATE wavesmith_host)
  set_target_properties(bench_checked_run bench_compile_again PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${WAVESMITH_BIN_DIR})

  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(NAME edits_test COMMAND Python3::Interpreter -m unittest edits_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(edits_test PROPERTIES
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;WAVESMITH_BIN=${WAVESMITH_BIN_DIR}")
endif()
