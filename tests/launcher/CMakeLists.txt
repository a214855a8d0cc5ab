# The folders are read in order, so tests/hip has had its turn.
if(NOT TARGET hip_mock OR NOT TARGET _native)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_library(REAL_HIP_LIBRARY amdhip64 REQUIRED)

add_executable(host_launches host_launches.cpp)
target_link_libraries(host_launches PRIVATE wavesmith_host)
target_compile_options(host_launches PRIVATE -O0)

set(environment
  PYTHONPATH=${WAVESMITH_PYTHON_DIR}
  PYTHONDONTWRITEBYTECODE=1
  WAVESMITH=$<TARGET_FILE:wavesmith>
  WAVESMITH_LIBRARY=$<TARGET_FILE:wavesmith_library>
  HOST_LAUNCHES=$<TARGET_FILE:host_launches>
  MOCK_HIP=$<TARGET_FILE:hip_mock>
  APPLICATION_CC=${WAVESMITH_APPLICATION_CC}
  REAL_HIP=${REAL_HIP_LIBRARY})
foreach(suite agreement header memory module)
  add_test(NAME launcher_${suite}_test COMMAND Python3::Interpreter -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(launcher_${suite}_test PROPERTIES ENVIRONMENT "${environment}")
endforeach()
set_property(TEST launcher_agreement_test launcher_memory_test launcher_module_test
  APPEND PROPERTY ENVIRONMENT ${WAVESMITH_SANITIZER_PRELOAD})
