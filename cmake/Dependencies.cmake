# These come from Debian's packages or from conda-forge; ./dev installs either.
option(WAVESMITH_SELF_CONTAINED "Need no library of the system but glibc, libgcc and zlib" OFF)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(mimalloc REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_library(NETTLE_LIBRARY nettle REQUIRED)
if(BUILD_TESTING OR WAVESMITH_SELF_CONTAINED)
  find_package(doctest REQUIRED)
endif()

if(NOT WAVESMITH_SELF_CONTAINED)
  find_library(XXHASH_LIBRARY xxhash REQUIRED)
  set(WAVESMITH_FMT fmt::fmt)
  set(WAVESMITH_STANDARD_LIBRARY -lstdc++)
  return()
endif()

find_library(XXHASH_LIBRARY libxxhash.a REQUIRED)
set(WAVESMITH_FMT fmt::fmt-header-only)
# Each file has a copy of its own, since a process may have loaded an older one already. No C++
# object or exception passes between two of them.
set(WAVESMITH_STANDARD_LIBRARY -l:libstdc++.a)
add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--as-needed)
get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(TRANSFORM needs REPLACE zstd::libzstd_shared zstd::libzstd_static)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")

# conda's compiler would write the path of its environment into every file.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpspecs OUTPUT_FILE ${PROJECT_BINARY_DIR}/plain.specs)
add_link_options(-specs=${PROJECT_BINARY_DIR}/plain.specs)
cmake_path(GET NETTLE_LIBRARY PARENT_PATH CMAKE_BUILD_RPATH)
# A linker with a sysroot follows no RUNPATH out of it, and only programs have to follow any.
string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,-rpath-link,${CMAKE_BUILD_RPATH}")
