wavesmith_add_plugin(emulator
  SOURCES
    coverage.cpp emulator.cpp plugin.cpp
    load/code_object.cpp load/control_flow.cpp load/disassembler.cpp load/processor.cpp
    load/program.cpp load/spelling.cpp load/syntax.cpp
    machine/call.cpp machine/dispatch.cpp machine/global_memory.cpp machine/placement.cpp
    machine/registers.cpp machine/wave.cpp
    model/caches.cpp model/catalogue.cpp model/compute_unit.cpp model/dealing.cpp model/footprint.cpp
    model/guesses.cpp model/latencies.cpp model/launch.cpp model/loops.cpp model/model.cpp
    model/parameters.cpp model/pipes.cpp model/power.cpp model/report.cpp model/round.cpp
    model/slice.cpp model/streams.cpp
    model/stride.cpp model/study.cpp model/survey.cpp model/timeline.cpp model/trace.cpp
    model/tracer.cpp
    checks/bank_conflicts.cpp checks/gaps.cpp checks/global_accesses.cpp checks/global_races.cpp
    checks/hazards.cpp checks/lds_races.cpp checks/rdna_hazards.cpp checks/translations.cpp
    checks/waits.cpp
    isa/addressing.cpp isa/control.cpp isa/conversions.cpp isa/cross_lane.cpp isa/ds.cpp isa/dual.cpp
    isa/float_ops.cpp isa/floats.cpp isa/integer_ops.cpp isa/matrix.cpp isa/matrix_product.cpp
    isa/memory.cpp isa/scalar_alu.cpp isa/scalar_memory.cpp isa/spaces.cpp isa/sparse_matrix.cpp
    isa/transfer.cpp isa/vector_alu.cpp isa/vector_ops.cpp isa/vector_plan.cpp isa/waits.cpp
    isa/wave_matrix.cpp
  TESTS
    tests/calibration_test.cpp tests/model_grid_test.cpp tests/model_launch_test.cpp
    tests/model_memory_test.cpp tests/model_unit_test.cpp tests/flag_test.cpp
    tests/published_loops.cpp tests/coverage_test.cpp tests/global_race_test.cpp tests/placement_test.cpp
    tests/compiled_test.cpp tests/findings_test.cpp tests/harness.cpp tests/instruction_test.cpp
    tests/launch_test.cpp tests/matrix_test.cpp tests/memory_test.cpp
    tests/rdna_findings_test.cpp tests/rdna_instruction_test.cpp tests/rdna_model_test.cpp
  LIBRARIES
    Threads::Threads nlohmann_json::nlohmann_json LLVMAMDGPUDisassembler LLVMMCDisassembler LLVMObject)
target_include_directories(emulator PRIVATE .)
target_include_directories(emulator SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(isa/matrix_product.cpp
  PROPERTIES COMPILE_OPTIONS -ftree-vectorize SKIP_PRECOMPILE_HEADERS ON)
# LLVM leaves exit handlers behind, so the plugin is never unloaded.
target_link_options(emulator PRIVATE LINKER:--as-needed LINKER:-z,nodelete)

if(BUILD_TESTING)
  target_compile_definitions(emulator_test PRIVATE LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
endif()
