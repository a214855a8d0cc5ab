wavesmith_add_plugin(LowerTile SOURCES LowerTile.cpp sweeps.cpp)
