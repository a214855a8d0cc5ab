# wavesmith_add_plugin(<Name> [SOURCES <file>...] [TESTS <file>...] [LIBRARIES <target>...])
#
# Builds <Name>.so and its doctest suite <Name>_test. Without SOURCES and TESTS they come from
# <Name>.cpp and <Name>_test.cpp. The plugin goes into WAVESMITH_PLUGIN_DIR.
function(wavesmith_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;TESTS;LIBRARIES")
  if(NOT arg_SOURCES)
    set(arg_SOURCES ${name}.cpp)
  endif()
  if(NOT arg_TESTS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.cpp)
    set(arg_TESTS ${name}_test.cpp)
  endif()

  if(NOT TARGET wavesmith::sdk)
    message(FATAL_ERROR "A plugin in C++ needs the headers of fmt (on Debian, libfmt-dev)")
  endif()
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE wavesmith::sdk ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${WAVESMITH_PLUGIN_DIR}")
  # One exported symbol, and nothing borrowed from the host at load time.
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--gc-sections)

  if(arg_TESTS AND BUILD_TESTING)
    wavesmith_add_test(${name}_test ${arg_TESTS})
    add_dependencies(${name}_test ${name})
  endif()
endfunction()

# wavesmith_add_test(<name> <file>...)
#
# A doctest suite that may use <wavesmith/testing.hpp>. WAVESMITH_TEST_DIR is its source folder.
function(wavesmith_add_test name)
  if(NOT TARGET wavesmith::testing)
    message(FATAL_ERROR "${name} needs C++ and doctest (on Debian, doctest-dev); "
      "-DBUILD_TESTING=OFF leaves it out")
  endif()
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE wavesmith::testing)
  target_compile_definitions(${name} PRIVATE WAVESMITH_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  # Suites spend their time inside plugins; optimising them would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
  set_property(GLOBAL APPEND PROPERTY WAVESMITH_SUITES ${name})
endfunction()
