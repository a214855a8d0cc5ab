# Its tests are in tests/cuda, with the library that they run it on.
wavesmith_add_plugin(cuda LIBRARIES ${CMAKE_DL_LIBS})
# What it keeps on the device from one call to the next must outlive the host's use of the plugin.
target_link_options(cuda PRIVATE LINKER:-z,nodelete)
if(WAVESMITH_SANITIZE) # it calls the vendor's functions with plain types in place of their enums
  target_compile_options(cuda PRIVATE -fno-sanitize=function)
endif()
