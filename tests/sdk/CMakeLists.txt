if(BUILD_TESTING)
  wavesmith_add_test(sdk_test edit_test.cpp find_test.cpp layout_test.cpp pressure_test.cpp)
  add_dependencies(sdk_test AddPrefetch)
endif()
