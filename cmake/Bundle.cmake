# What a self-contained install takes from the conda environment that it is built in.
cmake_path(GET NETTLE_LIBRARY PARENT_PATH libraries)
cmake_path(GET libraries PARENT_PATH environment)

# These two come only as shared libraries. Each goes by the name that programs ask for.
file(GLOB needed ${libraries}/libnettle.so.? ${libraries}/libmimalloc.so.?)
foreach(link IN LISTS needed)
  cmake_path(GET link FILENAME name)
  file(REAL_PATH ${link} library)
  install(FILES ${library} DESTINATION ${prefix}/lib/bundled RENAME ${name})
endforeach()

# So that a pass of one's own needs only a compiler and CMake.
install(DIRECTORY ${environment}/include/fmt ${environment}/include/doctest
  DESTINATION ${prefix}/share/wavesmith-sdk/bundled)

foreach(name cli11 doctest fmt libboost-headers libstdcxx-devel_linux-64 llvmdev mimalloc nettle
    nlohmann_json tomlplusplus xxhash zstd)
  file(GLOB record ${environment}/conda-meta/${name}-[0-9]*.json)
  file(READ ${record} text)
  string(JSON unpacked GET "${text}" extracted_package_dir)
  install(DIRECTORY ${unpacked}/info/licenses/
    DESTINATION ${prefix}/share/doc/wavesmith/notices/${name} OPTIONAL)
endforeach()
