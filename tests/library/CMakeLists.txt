if(BUILD_TESTING)
  wavesmith_add_test(library_test library_test.cpp)
  target_link_libraries(library_test PRIVATE wavesmith_library Threads::Threads)
endif()
