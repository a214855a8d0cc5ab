# Most of our files start by parsing the same few costly headers. The linters go without this
# (CMAKE_DISABLE_PRECOMPILE_HEADERS), so they still find a missing #include.
set(standard_headers <algorithm> <functional> <map> <set> <fmt/format.h>)

target_precompile_headers(emulator PRIVATE ${standard_headers})
foreach(target wavesmith_core wavesmith_pipeline SelectInstructions interpreter)
  target_precompile_headers(${target} PRIVATE ${standard_headers} <wavesmith/graph.hpp>)
endforeach()
foreach(target wavesmith_host wavesmith wavesmith_reference Formula)
  target_precompile_headers(${target} PRIVATE ${standard_headers} <filesystem>
    <wavesmith/graph.hpp> <wavesmith/draft/formula/formula.hpp>)
endforeach()

# The passes have the same flags, so one copy serves them all.
file(CONFIGURE OUTPUT pass_headers.cpp CONTENT "")
add_library(pass_headers OBJECT ${PROJECT_BINARY_DIR}/pass_headers.cpp)
target_link_libraries(pass_headers PRIVATE wavesmith::sdk)
target_precompile_headers(pass_headers PRIVATE ${standard_headers} <ranges> <wavesmith/clone.hpp>
  <wavesmith/rewire.hpp> <wavesmith/target.hpp> <wavesmith/draft/dataflow.hpp>)
file(GLOB passes LIST_DIRECTORIES true RELATIVE ${PROJECT_SOURCE_DIR}/plugins/passes
  plugins/passes/*)
foreach(pass IN LISTS passes)
  if(TARGET ${pass})
    target_precompile_headers(${pass} REUSE_FROM pass_headers)
  endif()
endforeach()
