wavesmith_add_plugin(ChooseTiling
                     SOURCES ChooseTiling.cpp chained.cpp choice.cpp groups.cpp instructions.cpp matrix.cpp
                             range.cpp search.cpp reducing.cpp streaming.cpp)
