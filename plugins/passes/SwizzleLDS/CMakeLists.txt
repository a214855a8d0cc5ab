wavesmith_add_plugin(SwizzleLDS SOURCES SwizzleLDS.cpp banks.cpp search.cpp)
