if(BUILD_TESTING)
  wavesmith_add_test(core_test cache_test.cpp expr_test.cpp graph_test.cpp text_test.cpp verify_test.cpp)
  add_dependencies(core_test product)
endif()
