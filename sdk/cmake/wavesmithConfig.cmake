# find_package(wavesmith) gives:
#
#   wavesmith_add_plugin()  builds a plugin and its suite; see WavesmithPlugin.cmake
#   wavesmith::sdk          the headers. In a C++ project it exists if fmt is found
#   wavesmith::testing      <wavesmith/testing.hpp> and doctest's main, if doctest is found too
#   wavesmith::wavesmith    the library behind <wavesmith/c/compile.h>
#   wavesmith::program      the executable
#   wavesmith_SDK_DIR       the folder with the examples
#
# Every path follows from this file's own, so the install can be moved.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" wavesmith_PREFIX)
get_filename_component(wavesmith_PREFIX "${wavesmith_PREFIX}/../../.." ABSOLUTE)
set(wavesmith_SDK_DIR "${wavesmith_PREFIX}/share/wavesmith-sdk")
if(NOT WAVESMITH_PLUGIN_DIR)
  set(WAVESMITH_PLUGIN_DIR "${CMAKE_BINARY_DIR}")
endif()
include("${wavesmith_SDK_DIR}/cmake/WavesmithPlugin.cmake")

if(NOT TARGET wavesmith::program)
  add_executable(wavesmith::program IMPORTED)
  set_target_properties(wavesmith::program PROPERTIES
    IMPORTED_LOCATION "${wavesmith_PREFIX}/bin/wavesmith")
  add_library(wavesmith::wavesmith SHARED IMPORTED)
  set_target_properties(wavesmith::wavesmith PROPERTIES
    IMPORTED_LOCATION "${wavesmith_PREFIX}/lib/libwavesmith.so"
    INTERFACE_INCLUDE_DIRECTORIES "${wavesmith_PREFIX}/include")
endif()

# A project that only calls the library needs neither of these.
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(fmt 9 QUIET)
  find_package(doctest QUIET)
endif()
# A self-contained install has their headers, for a system that lacks them.
if(CMAKE_CXX_COMPILER_LOADED AND EXISTS "${wavesmith_SDK_DIR}/bundled")
  foreach(library fmt::fmt-header-only doctest::doctest)
    if(NOT TARGET ${library})
      add_library(${library} INTERFACE IMPORTED)
      target_include_directories(${library} INTERFACE "${wavesmith_SDK_DIR}/bundled")
      target_compile_definitions(${library} INTERFACE FMT_HEADER_ONLY=1)
    endif()
  endforeach()
  set(fmt_FOUND TRUE)
  set(doctest_FOUND TRUE)
endif()

if(NOT TARGET wavesmith::sdk AND (fmt_FOUND OR NOT CMAKE_CXX_COMPILER_LOADED))
  add_library(wavesmith::sdk INTERFACE IMPORTED)
  target_include_directories(wavesmith::sdk INTERFACE "${wavesmith_PREFIX}/include")
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(wavesmith::sdk INTERFACE cxx_std_20)
    # A compiled fmt would tie the plugin to one standard library.
    target_link_libraries(wavesmith::sdk INTERFACE fmt::fmt-header-only)
  endif()
endif()

# For the same reason the project compiles the C++ side of the test support itself.
if(NOT TARGET wavesmith::testing AND fmt_FOUND AND doctest_FOUND)
  add_library(wavesmith_testing STATIC EXCLUDE_FROM_ALL
    "${wavesmith_SDK_DIR}/testing/doctest_main.cpp" "${wavesmith_SDK_DIR}/testing/testing.cpp")
  add_library(wavesmith::testing ALIAS wavesmith_testing)
  target_link_libraries(wavesmith_testing
    PUBLIC wavesmith::sdk doctest::doctest
    PRIVATE "${wavesmith_PREFIX}/lib/libwavesmith_harness.so")
  target_compile_definitions(wavesmith_testing PRIVATE
    WAVESMITH_PROJECT_PLUGINS="${WAVESMITH_PLUGIN_DIR}")
  target_compile_options(wavesmith_testing PRIVATE -O0)
endif()
