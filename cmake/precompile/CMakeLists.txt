# Most of our files start by parsing the same few costly headers. This has a folder of its own
# because `cmake --fresh`, which each wheel's build does, deletes what the top folder has compiled.
option(WAVESMITH_CHECK_INCLUDES
  "Precompile only graph.hpp and testing.hpp, so that any other missing #include shows" OFF)

if(WAVESMITH_CHECK_INCLUDES)
  set(host_headers <wavesmith/graph.hpp>)
  set(pass_headers <wavesmith/graph.hpp>)
else()
  set(standard_headers <algorithm> <functional> <map> <set> <fmt/format.h>)
  set(host_headers <filesystem> <wavesmith/graph.hpp> <wavesmith/draft/formula/formula.hpp>)
  set(pass_headers <ranges> <wavesmith/clone.hpp> <wavesmith/rewire.hpp> <wavesmith/target.hpp>
    <wavesmith/draft/dataflow.hpp>)
  target_precompile_headers(emulator PRIVATE ${standard_headers})
endif()

foreach(target wavesmith_core wavesmith_pipeline SelectInstructions interpreter)
  target_precompile_headers(${target} PRIVATE ${standard_headers} <wavesmith/graph.hpp>)
endforeach()
foreach(target wavesmith_host wavesmith wavesmith_reference Formula)
  target_precompile_headers(${target} PRIVATE ${standard_headers} ${host_headers})
endforeach()

# The passes have the same flags, so one copy serves them all.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(pass_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(pass_headers PRIVATE wavesmith::sdk)
target_precompile_headers(pass_headers PRIVATE ${standard_headers} ${pass_headers})
file(GLOB passes LIST_DIRECTORIES true RELATIVE ${PROJECT_SOURCE_DIR}/plugins/passes
  ${PROJECT_SOURCE_DIR}/plugins/passes/*)
foreach(pass IN LISTS passes)
  if(TARGET ${pass})
    target_precompile_headers(${pass} REUSE_FROM pass_headers)
  endif()
endforeach()

if(NOT BUILD_TESTING)
  return()
endif()

# So do most suites.
add_executable(test_headers EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE wavesmith::testing)
target_compile_options(test_headers PRIVATE -O0)
target_precompile_headers(test_headers PRIVATE ${standard_headers} <wavesmith/testing.hpp>)
get_target_property(usual_options test_headers COMPILE_OPTIONS)
get_property(suites GLOBAL PROPERTY WAVESMITH_SUITES)
foreach(suite IN LISTS suites)
  get_target_property(options ${suite} COMPILE_OPTIONS)
  if(options STREQUAL usual_options)
    target_precompile_headers(${suite} REUSE_FROM test_headers)
  endif()
endforeach()
