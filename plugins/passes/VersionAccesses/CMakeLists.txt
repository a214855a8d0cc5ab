wavesmith_add_plugin(VersionAccesses SOURCES VersionAccesses.cpp guard.cpp roll.cpp shift.cpp)
