wavesmith_add_plugin(SelectInstructions
  SOURCES
    SelectInstructions.cpp accesses.cpp assigns.cpp builder.cpp division.cpp extremes.cpp
    float_values.cpp floats.cpp formats.cpp integer_values.cpp integers.cpp named.cpp packer.cpp
    pair_values.cpp select.cpp shuffles.cpp survey.cpp tiles.cpp values.cpp words.cpp
  TESTS
    tests/accesses_test.cpp tests/control_test.cpp tests/expressions_test.cpp
    tests/matrix_test.cpp tests/named_test.cpp tests/narrow_test.cpp tests/random_test.cpp
    tests/shuffles_test.cpp
  LIBRARIES
    wavesmith_allocator)
if(BUILD_TESTING)
  target_link_libraries(SelectInstructions_test PRIVATE machine_harness)
endif()
