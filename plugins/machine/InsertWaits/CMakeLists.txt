wavesmith_add_plugin(InsertWaits)
if(BUILD_TESTING)
  target_link_libraries(InsertWaits_test PRIVATE machine_harness)
endif()
