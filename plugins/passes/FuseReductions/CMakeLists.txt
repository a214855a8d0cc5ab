wavesmith_add_plugin(FuseReductions
  SOURCES FuseReductions.cpp fold.cpp groups.cpp kernels.cpp packed.cpp products.cpp
          relay.cpp reorder.cpp rounds.cpp shares.cpp sweep.cpp sweep_shares.cpp values.cpp)
