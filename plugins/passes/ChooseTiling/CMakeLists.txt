wavesmith_add_plugin(ChooseTiling
                     SOURCES ChooseTiling.cpp choice.cpp matrix.cpp search.cpp reducing.cpp streaming.cpp)
