if(BUILD_TESTING)
  wavesmith_add_test(differential_test
    differential_test.cpp draw_data.cpp draw_general.cpp draw_kernel.cpp draw_layers.cpp
    draw_options.cpp kernel_writer.cpp)
  wavesmith_add_test(planted_faults_test planted_faults_test.cpp)
endif()
