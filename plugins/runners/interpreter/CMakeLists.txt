wavesmith_add_plugin(interpreter
  SOURCES interpreter.cpp access.cpp addresses.cpp formulas.cpp frame.cpp lds.cpp machine.cpp
    order.cpp product.cpp program.cpp site.cpp tensors.cpp workgroup.cpp)
# These hold the loops over lanes and matrices, which -O2 does not vectorise.
set_source_files_properties(frame.cpp product.cpp PROPERTIES COMPILE_OPTIONS -O3)
