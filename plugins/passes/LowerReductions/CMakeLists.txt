wavesmith_add_plugin(LowerReductions SOURCES LowerReductions.cpp blocks.cpp)
