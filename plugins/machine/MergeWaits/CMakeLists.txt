wavesmith_add_plugin(MergeWaits)
if(BUILD_TESTING)
  target_link_libraries(MergeWaits_test PRIVATE machine_harness)
endif()
