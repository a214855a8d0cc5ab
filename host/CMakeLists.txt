find_library(NETTLE_LIBRARY nettle REQUIRED)

# The loops over every element of every tensor.
add_library(wavesmith_reference OBJECT
  check/compare.cpp
  check/contents.cpp
  reference/bounds.cpp
  reference/panel_product.cpp
  reference/sum.cpp
  reference/term.cpp)
target_link_libraries(wavesmith_reference PUBLIC wavesmith_pipeline Threads::Threads)
set_source_files_properties(reference/panel_product.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast)

add_executable(wavesmith
  assignments.cpp
  check/checker.cpp
  check/npy.cpp
  check/problem.cpp
  check/tensor_memory.cpp
  check/trial.cpp
  commands/compile.cpp
  commands/failure.cpp
  commands/opt.cpp
  commands/plugins.cpp
  commands/run.cpp
  crash.cpp
  job.cpp
  json_report.cpp
  launch/call.cpp
  launch/compiled_kernel.cpp
  launch/launcher.cpp
  main.cpp
  output_files.cpp
  reference/pages.cpp
  reference/reference.cpp
  report.cpp)
target_link_libraries(wavesmith PRIVATE
  wavesmith_reference CLI11::CLI11 nlohmann_json::nlohmann_json ${NETTLE_LIBRARY})
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS WAVESMITH_VERSION="${PROJECT_VERSION}")
# The rest runs once per command; optimising it further would only slow the build.
target_compile_options(wavesmith PRIVATE -Og)
set_target_properties(wavesmith PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WAVESMITH_BIN_DIR})
