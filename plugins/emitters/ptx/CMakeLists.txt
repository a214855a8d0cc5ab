wavesmith_add_plugin(EmitPTX SOURCES
  EmitPTX.cpp accesses.cpp assigns.cpp asynchronous.cpp copy_groups.cpp floats.cpp integers.cpp
  kernel.cpp tensor_maps.cpp tiles.cpp values.cpp words.cpp)
wavesmith_add_header_template(EmitPTX cuda.h.in)

if(BUILD_TESTING)
  find_program(PTXAS ptxas HINTS /usr/local/cuda/bin)
  target_compile_definitions(EmitPTX_test PRIVATE PTXAS="$<$<BOOL:${PTXAS}>:${PTXAS}>"
                                                  MANUAL="${PROJECT_SOURCE_DIR}/docs/ptx.md")
endif()
