# What the suites of the machine passes and of their emitter share.
if(BUILD_TESTING)
  add_library(machine_harness STATIC harness.cpp)
  target_link_libraries(machine_harness PUBLIC wavesmith::testing)
  target_include_directories(machine_harness INTERFACE .)
  target_compile_options(machine_harness PRIVATE -O0)
endif()
