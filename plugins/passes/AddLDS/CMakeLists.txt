wavesmith_add_plugin(AddLDS SOURCES AddLDS.cpp bypass.cpp ring.cpp whole.cpp)
