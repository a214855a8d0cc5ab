# Its tests are in tests/hip, with the library that they run it on.
wavesmith_add_plugin(hip LIBRARIES ${CMAKE_DL_LIBS})
