if(BUILD_TESTING)
  wavesmith_add_test(peers_test peers_test.cpp)
  add_dependencies(peers_test wavesmith emulator)
endif()
