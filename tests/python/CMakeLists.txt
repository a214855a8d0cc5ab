if(NOT BUILD_TESTING OR NOT TARGET _native)
  return()
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; assert u.find_spec('torch')"
  RESULT_VARIABLE lacks_torch ERROR_QUIET)
if(lacks_torch)
  message(STATUS "This Python has no PyTorch, so jit is not tested; ./dev test installs it")
  return()
endif()
foreach(suite cache jit pytorch)
  add_test(NAME python_${suite}_test COMMAND ${Python_EXECUTABLE} -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python_${suite}_test PROPERTIES ENVIRONMENT
    "PYTHONPATH=${WAVESMITH_PYTHON_DIR};PYTHONDONTWRITEBYTECODE=1;TEST_PLUGINS=$<TARGET_FILE_DIR:Outsider>;CC=${CMAKE_C_COMPILER};${WAVESMITH_SANITIZER_PRELOAD}")
endforeach()
