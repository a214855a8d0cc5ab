find_library(NETTLE_LIBRARY nettle REQUIRED)

add_library(wavesmith_reference STATIC
  reference/bounds.cpp
  reference/pages.cpp
  reference/panel_product.cpp
  reference/reference.cpp
  reference/sum.cpp
  reference/term.cpp)
target_link_libraries(wavesmith_reference PUBLIC wavesmith_pipeline Threads::Threads)
set_source_files_properties(reference/panel_product.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast)

# The commands, apart from main() so that a benchmark can run several in one process.
add_library(wavesmith_host OBJECT
  assignments.cpp
  check/checker.cpp
  check/compare.cpp
  check/contents.cpp
  check/npy.cpp
  check/problem.cpp
  check/tensor_memory.cpp
  check/trial.cpp
  commands/compile.cpp
  commands/failure.cpp
  commands/new_pass.cpp
  commands/opt.cpp
  commands/plugins.cpp
  commands/run.cpp
  crash.cpp
  dumps.cpp
  job.cpp
  json_report.cpp
  launch/call.cpp
  launch/compiled_kernel.cpp
  launch/launcher.cpp
  model_report.cpp
  output_files.cpp
  report.cpp)
target_link_libraries(wavesmith_host
  PUBLIC wavesmith_reference
  PRIVATE nlohmann_json::nlohmann_json ${NETTLE_LIBRARY})

# A compile makes many small, short-lived lists, on which mimalloc spends half of what glibc does.
# libstdc++ comes before it, because mimalloc's own operator new aborts where it should throw.
target_link_options(wavesmith_host INTERFACE
  LINKER:--push-state,--no-as-needed,-lstdc++,$<TARGET_LINKER_FILE:mimalloc>,--pop-state)

# The linker keeps the first copy of an inline function, so core's optimised ones must come first.
target_sources(wavesmith_host INTERFACE $<TARGET_OBJECTS:wavesmith_core>)

add_executable(wavesmith main.cpp)
target_link_libraries(wavesmith PRIVATE wavesmith_host CLI11::CLI11)
target_compile_definitions(wavesmith PRIVATE WAVESMITH_VERSION="${PROJECT_VERSION}")
# Little here runs once for each element; optimising the rest further would only slow the build.
target_compile_options(wavesmith PRIVATE -Og)
target_compile_options(wavesmith_host PRIVATE -Og)
set_source_files_properties(check/compare.cpp check/contents.cpp check/npy.cpp PROPERTIES
  COMPILE_OPTIONS -O2)
set_target_properties(wavesmith PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WAVESMITH_BIN_DIR})

if(BUILD_TESTING)
  wavesmith_add_test(reference_test reference/reference_test.cpp)
  target_link_libraries(reference_test PRIVATE wavesmith_reference)
endif()
