if(NOT BUILD_TESTING)
  return()
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# The programs in C see only the headers of their release. The pass in C++ sees today's.
set(WAVESMITH_PLUGIN_DIR ${CMAKE_CURRENT_BINARY_DIR}/plugins)
function(add_frozen_plugins release)
  foreach(name IN LISTS ARGN)
    add_library(frozen_${name} MODULE ${release}/programs/${name}.c)
    target_include_directories(frozen_${name} PRIVATE ${release}/include)
    set_target_properties(frozen_${name} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${WAVESMITH_PLUGIN_DIR})
  endforeach()
endfunction()
add_frozen_plugins(release-0.1 EveryCall RowEmitter RowRunner ScaleFrontend ScaleRunner)
add_frozen_plugins(release-0.2 Doubling ShiftAdd)
set(release ${CMAKE_CURRENT_SOURCE_DIR}/release-0.1)
add_executable(frozen_application ${release}/programs/application.c)
target_include_directories(frozen_application PRIVATE ${release}/include)
target_link_libraries(frozen_application PRIVATE $<LINK_ONLY:wavesmith_library>)
wavesmith_add_plugin(FindSigmoids SOURCES ${release}/programs/FindSigmoids.cpp)
target_compile_options(FindSigmoids PRIVATE -O0)

set(environment
  PYTHONPATH=${WAVESMITH_PYTHON_DIR}
  PYTHONDONTWRITEBYTECODE=1
  WAVESMITH=$<TARGET_FILE:wavesmith>
  FROZEN_BUILD=${CMAKE_CURRENT_BINARY_DIR}
  LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/hip/lib
  CLANG=clang-22)
foreach(suite files headers interface programs reference release_0_2 sdk sweep)
  add_test(NAME frozen_${suite}_test COMMAND Python3::Interpreter -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(frozen_${suite}_test PROPERTIES ENVIRONMENT "${environment}")
endforeach()
set_property(TEST frozen_files_test frozen_release_0_2_test
  APPEND PROPERTY ENVIRONMENT ${WAVESMITH_SANITIZER_PRELOAD})
