wavesmith_add_plugin(FindContractions SOURCES FindContractions.cpp split.cpp)
