wavesmith_add_plugin(AssignRoles SOURCES AssignRoles.cpp feeding.cpp overlap.cpp rings.cpp)
