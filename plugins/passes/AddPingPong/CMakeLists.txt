wavesmith_add_plugin(AddPingPong SOURCES AddPingPong.cpp phases.cpp)
