add_library(wavesmith_reference STATIC
  reference/bounds.cpp
  reference/choices.cpp
  reference/extremes.cpp
  reference/integers.cpp
  reference/liberties.cpp
  reference/pages.cpp
  reference/panel_product.cpp
  reference/product.cpp
  reference/reference.cpp
  reference/space.cpp
  reference/sum.cpp
  reference/sum_bound.cpp
  reference/term.cpp
  reference/translator.cpp)
target_link_libraries(wavesmith_reference PUBLIC wavesmith_pipeline Threads::Threads)
set_source_files_properties(reference/panel_product.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast SKIP_PRECOMPILE_HEADERS ON)

# The commands, apart from main() so that a benchmark can run several in one process.
add_library(wavesmith_host OBJECT
  check/checker.cpp
  check/compare.cpp
  check/contents.cpp
  check/coverage.cpp
  check/index_data.cpp
  check/npy.cpp
  check/placement.cpp
  check/problem.cpp
  check/search.cpp
  check/setups.cpp
  check/sizes.cpp
  check/survey.cpp
  check/tensor_memory.cpp
  check/ties.cpp
  check/timer.cpp
  check/trial.cpp
  check/usage.cpp
  check/wide.cpp
  commands/compile.cpp
  commands/new_pass.cpp
  commands/opt.cpp
  commands/plugins.cpp
  commands/run.cpp
  difference/difference.cpp
  difference/matches.cpp
  draw/control.cpp
  draw/coordinates.cpp
  flags/assignments.cpp
  io/fingerprint.cpp
  io/json.cpp
  io/output_files.cpp
  io/seal.cpp
  io/standard_output.cpp
  job/attempt.cpp
  job/crash.cpp
  job/dumps.cpp
  job/job.cpp
  job/job_variants.cpp
  job/join.cpp
  job/lookahead.cpp
  job/variants.cpp
  job/pipeline_text.cpp
  job/reproducer.cpp
  launch/call.cpp
  launch/compiled_kernel.cpp
  launch/evaluation.cpp
  launch/launcher.cpp
  launch/parameters.cpp
  launch/promises.cpp
  launch/sizes.cpp
  report/check_report.cpp
  report/json_report.cpp
  report/model_report.cpp
  report/report.cpp
  roofline/causes.cpp
  roofline/conditions.cpp
  roofline/roofline.cpp
  roofline/work.cpp)
target_link_libraries(wavesmith_host
  PUBLIC wavesmith_reference
  PRIVATE nlohmann_json::nlohmann_json Boost::headers ${NETTLE_LIBRARY} ${XXHASH_LIBRARY})

# A compile makes many small, short-lived lists, on which mimalloc spends half of what glibc does.
# libstdc++ comes before it, because mimalloc's own operator new aborts where it should throw.
# The library leaves the choice of an allocator to its application, and a sanitizer brings its own.
if(NOT WAVESMITH_SANITIZE)
  set(use_mimalloc
    LINKER:--push-state,--no-as-needed,${WAVESMITH_STANDARD_LIBRARY},$<TARGET_LINKER_FILE:mimalloc>,--pop-state)
  target_link_options(wavesmith_host INTERFACE
    "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${use_mimalloc}>")
endif()

# The linker keeps the first copy of an inline function, so core's optimised ones must come first.
target_sources(wavesmith_host INTERFACE $<TARGET_OBJECTS:wavesmith_core>)

# Apart, since a fuzzer calls it too.
add_library(wavesmith_size_list STATIC sweep/csv_reader.cpp sweep/size_list.cpp)
target_link_libraries(wavesmith_size_list PRIVATE wavesmith_pipeline Boost::headers)
target_compile_options(wavesmith_size_list PRIVATE -Og)

add_executable(wavesmith
  commands/ending.cpp
  commands/failure.cpp
  commands/sweep.cpp
  main.cpp
  sweep/check_size.cpp
  sweep/command_lines.cpp
  sweep/device_timing.cpp
  sweep/devices.cpp
  sweep/experiment.cpp
  sweep/experiment_file.cpp
  sweep/ledger.cpp
  sweep/orders.cpp
  sweep/page.cpp
  sweep/recipes.cpp
  sweep/result_files.cpp
  sweep/result_folder.cpp
  sweep/results.cpp
  sweep/search.cpp
  sweep/setup.cpp
  sweep/shards.cpp
  sweep/shortage.cpp
  sweep/store.cpp
  sweep/sweep.cpp
  sweep/tasks.cpp
  sweep/terminal.cpp
  sweep/validation.cpp
  sweep/winners.cpp
  sweep/worker_process.cpp
  sweep/workers.cpp)
target_link_libraries(wavesmith
  PRIVATE wavesmith_host wavesmith_size_list Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)
# Little here runs once for each element; optimising the rest further would only slow the build.
target_compile_options(wavesmith PRIVATE -Og)
target_compile_options(wavesmith_host PRIVATE -Og)
set_source_files_properties(check/compare.cpp check/contents.cpp check/npy.cpp check/wide.cpp
  launch/evaluation.cpp launch/launcher.cpp launch/promises.cpp
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(wavesmith PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WAVESMITH_BIN_DIR})

add_library(wavesmith_library SHARED library/library.cpp)
target_link_libraries(wavesmith_library PRIVATE wavesmith_host)
target_include_directories(wavesmith_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/sdk/include> $<INSTALL_INTERFACE:include>)
target_compile_options(wavesmith_library PRIVATE -Og)
target_link_options(wavesmith_library PRIVATE LINKER:--no-undefined LINKER:--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
set_target_properties(wavesmith_library PROPERTIES OUTPUT_NAME wavesmith EXPORT_NAME wavesmith
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(harness)
add_subdirectory(python)

if(BUILD_TESTING)
  wavesmith_add_test(reference_test
    reference/language_test.cpp reference/reference_test.cpp reference/rewrites_test.cpp)
  target_link_libraries(reference_test PRIVATE wavesmith_reference)
endif()
