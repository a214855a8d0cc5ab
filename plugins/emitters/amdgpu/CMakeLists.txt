wavesmith_add_plugin(EmitAMDGPU
  SOURCES
    EmitAMDGPU.cpp
    machine/processor.cpp
    select/accesses.cpp select/assigns.cpp select/builder.cpp select/division.cpp
    select/float_values.cpp select/floats.cpp select/formats.cpp select/integer_values.cpp
    select/integers.cpp select/interface.cpp select/packer.cpp select/pair_values.cpp
    select/extremes.cpp select/select.cpp select/shuffles.cpp
    select/pairs.cpp select/survey.cpp select/tiles.cpp select/values.cpp select/words.cpp
    allocate/allocate.cpp allocate/liveness.cpp allocate/tuples.cpp
    waits/merge.cpp waits/waits.cpp
    hazards/hazards.cpp
    encode/assemble.cpp encode/branches.cpp encode/encode.cpp encode/frame.cpp
    link/link.cpp
  TESTS
    tests/accesses_test.cpp tests/control_test.cpp tests/expressions_test.cpp tests/harness.cpp
    tests/hazards_test.cpp tests/matrix_test.cpp tests/narrow_test.cpp tests/output_test.cpp
    tests/random_test.cpp tests/shuffles_test.cpp
  LIBRARIES
    Boost::headers LLVMAMDGPUAsmParser LLVMAMDGPUDesc)
if(BUILD_TESTING)
  add_dependencies(EmitAMDGPU_test emulator interpreter wavesmith)
  add_subdirectory(hazards/tests)
endif()
target_include_directories(EmitAMDGPU SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# LLVM leaves exit handlers behind, so the plugin is never unloaded.
target_link_options(EmitAMDGPU PRIVATE LINKER:--as-needed LINKER:-z,nodelete)

wavesmith_add_header_template(EmitAMDGPU hip.h.in)
