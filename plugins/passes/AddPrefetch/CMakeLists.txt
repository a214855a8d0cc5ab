wavesmith_add_plugin(AddPrefetch SOURCES AddPrefetch.cpp schedule.cpp)
