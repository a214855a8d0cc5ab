wavesmith_add_plugin(interpreter
  SOURCES interpreter.cpp access.cpp addresses.cpp cluster.cpp formulas.cpp frame.cpp layouts.cpp
    lds.cpp machine.cpp order.cpp product.cpp program.cpp reduce.cpp site.cpp tensors.cpp
    workgroup.cpp
  TESTS tests/case.cpp tests/lds_test.cpp tests/lowered_test.cpp tests/macro_tiles_test.cpp
    tests/multiply_test.cpp tests/narrow_test.cpp tests/reduce_test.cpp tests/wave_tiles_test.cpp)
# These hold the loops over lanes and matrices, which -O2 does not vectorise.
set_source_files_properties(frame.cpp product.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
