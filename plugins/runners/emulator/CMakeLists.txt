wavesmith_add_plugin(emulator
  SOURCES
    emulator.cpp plugin.cpp
    load/code_object.cpp load/program.cpp load/syntax.cpp
    machine/call.cpp machine/dispatch.cpp machine/global_memory.cpp machine/registers.cpp
    machine/wave.cpp
    model/catalogue.cpp model/compute_unit.cpp model/footprint.cpp model/launch.cpp model/model.cpp
    model/parameters.cpp model/pipes.cpp model/stride.cpp model/timeline.cpp model/trace.cpp
    checks/bank_conflicts.cpp checks/hazards.cpp checks/lds_races.cpp checks/waits.cpp
    isa/addressing.cpp isa/control.cpp isa/conversions.cpp isa/cross_lane.cpp isa/ds.cpp
    isa/float_ops.cpp isa/floats.cpp isa/integer_ops.cpp isa/matrix.cpp isa/matrix_product.cpp
    isa/memory.cpp isa/scalar_alu.cpp isa/spaces.cpp isa/transfer.cpp isa/vector_alu.cpp
    isa/vector_ops.cpp isa/vector_plan.cpp
  TESTS
    test/calibration_test.cpp test/model_launch_test.cpp test/model_unit_test.cpp
    test/published_loops.cpp
    test/compiled_test.cpp test/findings_test.cpp test/harness.cpp test/instruction_test.cpp
    test/launch_test.cpp test/matrix_test.cpp test/memory_test.cpp
  LIBRARIES
    Threads::Threads nlohmann_json::nlohmann_json LLVMAMDGPUDisassembler LLVMMCDisassembler LLVMObject)
target_include_directories(emulator PRIVATE .)
target_include_directories(emulator SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(isa/matrix_product.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# LLVM leaves exit handlers behind, so the plugin is never unloaded.
target_link_options(emulator PRIVATE LINKER:--as-needed LINKER:-z,nodelete)

if(BUILD_TESTING)
  target_compile_definitions(emulator_test PRIVATE LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
endif()
