if(NOT BUILD_TESTING)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(environment
  PYTHONPATH=${WAVESMITH_PYTHON_DIR} PYTHONDONTWRITEBYTECODE=1 WAVESMITH=$<TARGET_FILE:wavesmith>)

find_path(CUDA_INCLUDE_DIR cuda.h PATHS /usr/local/cuda/include)
if(CUDA_INCLUDE_DIR)
  # A libcuda for tests. See README.md.
  add_library(cuda_mock SHARED mock.cpp)
  target_include_directories(cuda_mock SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_options(cuda_mock PRIVATE -O0)
  set_target_properties(cuda_mock PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
  list(APPEND environment MOCK_CUDA=$<TARGET_SONAME_FILE:cuda_mock> CUDA_ROOT=${CUDA_INCLUDE_DIR}/..
    CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
else()
  message(STATUS "There is no cuda.h, so CUDA is tested only for what happens without it")
endif()

set(suites runner_test header_test)
if(TARGET _native)
  list(APPEND suites module_test)
endif()
add_test(NAME cuda_test COMMAND Python3::Interpreter -m unittest ${suites}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cuda_test PROPERTIES ENVIRONMENT "${environment}")
set_property(TEST cuda_test APPEND PROPERTY ENVIRONMENT ${WAVESMITH_SANITIZER_PRELOAD})
