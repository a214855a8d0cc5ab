wavesmith_add_plugin(LowerTensorContraction
  SOURCES LowerTensorContraction.cpp epilogue.cpp side.cpp)
