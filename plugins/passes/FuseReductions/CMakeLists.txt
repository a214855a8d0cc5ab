wavesmith_add_plugin(FuseReductions
  SOURCES FuseReductions.cpp fold.cpp kernels.cpp packed.cpp products.cpp reorder.cpp shares.cpp values.cpp)
