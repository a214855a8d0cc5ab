wavesmith_add_plugin(AllocateRegisters LIBRARIES wavesmith_allocator)
if(BUILD_TESTING)
  target_link_libraries(AllocateRegisters_test PRIVATE machine_harness)
endif()
