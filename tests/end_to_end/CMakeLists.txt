if(BUILD_TESTING)
  wavesmith_add_test(gemm_test gemm_test.cpp)
  wavesmith_add_test(generality_test generality_test.cpp)
endif()
