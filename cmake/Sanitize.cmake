# Builds everything under sanitizers. See tests/fuzz/README.md.
set(WAVESMITH_SANITIZE "" CACHE STRING "Sanitizers for Clang: address,undefined or thread")
if(NOT WAVESMITH_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "WAVESMITH_SANITIZE needs Clang: set CC=clang-22 and CXX=clang++-22")
endif()

set(CMAKE_C_FLAGS_RELEASE -O1)
set(CMAKE_CXX_FLAGS_RELEASE -O1)
add_compile_options(-fsanitize=${WAVESMITH_SANITIZE} -fno-sanitize-recover=all
  -fno-omit-frame-pointer -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

function(find_clang_runtime result name suffix)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.${name}-${CMAKE_SYSTEM_PROCESSOR}${suffix}
    OUTPUT_VARIABLE file OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${result} ${file} PARENT_SCOPE)
endfunction()

# The runtime is shared, because a plugin may leave no symbol for the program to supply.
string(REGEX MATCH "^[a-z]" initial ${WAVESMITH_SANITIZE})
find_clang_runtime(WAVESMITH_SANITIZER_RUNTIME ${initial}san .so)
get_filename_component(runtime_folder ${WAVESMITH_SANITIZER_RUNTIME} DIRECTORY)
add_link_options(-fsanitize=${WAVESMITH_SANITIZE} -shared-libsan -fuse-ld=lld
  LINKER:-rpath,${runtime_folder})

# For tests in which Python loads our libraries. Python leaks on purpose as it ends.
set(WAVESMITH_SANITIZER_PRELOAD LD_PRELOAD=${WAVESMITH_SANITIZER_RUNTIME} LSAN_OPTIONS=detect_leaks=0)
# For tests that build an application.
set(WAVESMITH_APPLICATION_CC "${CMAKE_C_COMPILER} -g -fsanitize=${WAVESMITH_SANITIZE} \
-fno-sanitize-recover=all -shared-libsan -Wl,-rpath,${runtime_folder}")
