# It calls the hazard step directly, which the plugin does not export.
wavesmith_add_test(second_opinion_test
  second_opinion_test.cpp catalogue.cpp judges.cpp samples.cpp
  ../hazards.cpp)
target_link_libraries(second_opinion_test PRIVATE LLVMAMDGPUDesc)
target_include_directories(second_opinion_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(second_opinion_test PRIVATE LLC="${LLVM_TOOLS_BINARY_DIR}/llc")
add_dependencies(second_opinion_test EmitAMDGPU emulator)
