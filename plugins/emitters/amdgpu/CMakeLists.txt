wavesmith_add_plugin(EmitAMDGPU
  SOURCES EmitAMDGPU.cpp assemble.cpp branches.cpp encode.cpp frame.cpp link.cpp spellings.cpp
  LIBRARIES LLVMAMDGPUAsmParser LLVMAMDGPUDesc)
if(BUILD_TESTING)
  target_link_libraries(EmitAMDGPU_test PRIVATE machine_harness)
endif()
target_include_directories(EmitAMDGPU SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# LLVM leaves exit handlers behind, so the plugin is never unloaded.
target_link_options(EmitAMDGPU PRIVATE LINKER:--as-needed LINKER:-z,nodelete)

wavesmith_add_header_template(EmitAMDGPU hip.h.in)
