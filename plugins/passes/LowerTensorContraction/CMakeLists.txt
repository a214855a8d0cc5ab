wavesmith_add_plugin(LowerTensorContraction
  SOURCES LowerTensorContraction.cpp blocks.cpp chained.cpp epilogue.cpp grouped.cpp operands.cpp side.cpp)
