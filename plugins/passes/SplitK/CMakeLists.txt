wavesmith_add_plugin(SplitK SOURCES SplitK.cpp share.cpp)
