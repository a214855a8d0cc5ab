cmake_minimum_required(VERSION 3.25)
project(wavesmith VERSION 0.2.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# GCC spends an eighth of its time collecting garbage, to save a fifth of its memory.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=786432>)
# Newer GCCs take a reference through a handle for one into the handle.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()

# The build tree has the shape of an install, so the host finds its files the same way in both.
set(WAVESMITH_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(WAVESMITH_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/wavesmith)
set(WAVESMITH_PYTHON_DIR ${PROJECT_BINARY_DIR}/lib/python3/dist-packages)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/wavesmith SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sdk ${PROJECT_BINARY_DIR}/share/wavesmith-sdk SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sdk/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

include(CTest)
include(cmake/Dependencies.cmake)
include(cmake/Sanitize.cmake)
include(sdk/cmake/WavesmithPlugin.cmake)

add_subdirectory(sdk)
# Every other part is a folder with its own CMakeLists.txt, so a new plugin needs no edit here.
file(GLOB parts CONFIGURE_DEPENDS
  core/CMakeLists.txt host/CMakeLists.txt plugins/*/*/CMakeLists.txt tests/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(cmake/precompile)
include(cmake/Install.cmake)
include(cmake/Package.cmake)
