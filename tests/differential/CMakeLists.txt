if(BUILD_TESTING)
  wavesmith_add_test(differential_test
    differential_test.cpp draw_data.cpp draw_kernel.cpp draw_options.cpp kernel_writer.cpp)
endif()
