# Its tests are in tests/hip, with the library that they run it on.
wavesmith_add_plugin(hip LIBRARIES ${CMAKE_DL_LIBS})
if(WAVESMITH_SANITIZE) # it calls the vendor's functions with plain types in place of their enums
  target_compile_options(hip PRIVATE -fno-sanitize=function)
endif()
