wavesmith_add_plugin(ConstantPropagation SOURCES ConstantPropagation.cpp folding.cpp unread.cpp)
