# What users get. The target `product` builds it, and `cmake --install` puts it under any prefix.

# A target belongs to the product if it is built into lib/ or lib/wavesmith/, so a new plugin needs
# no edit here.
function(install_libraries_of folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(output ${target} LIBRARY_OUTPUT_DIRECTORY)
    foreach(place lib lib/wavesmith)
      if(output STREQUAL "${PROJECT_BINARY_DIR}/${place}")
        add_dependencies(product ${target})
        install(TARGETS ${target} LIBRARY DESTINATION ${place})
      endif()
    endforeach()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    install_libraries_of(${subfolder})
  endforeach()
endfunction()

add_custom_target(product)
add_dependencies(product wavesmith)
install(TARGETS wavesmith RUNTIME DESTINATION bin)
install_libraries_of(${PROJECT_SOURCE_DIR})

install(DIRECTORY configs/ DESTINATION share/wavesmith USE_SOURCE_PERMISSIONS)
install(DIRECTORY python/wavesmith DESTINATION lib/python3/dist-packages
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY sdk/include/ DESTINATION include)
install(DIRECTORY sdk/examples sdk/template DESTINATION share/wavesmith-sdk
  PATTERN build EXCLUDE)
install(FILES sdk/cmake/WavesmithPlugin.cmake sdk/cmake/plugin.map
  DESTINATION share/wavesmith-sdk/cmake)
install(FILES sdk/testing/doctest_main.cpp sdk/testing/harness.h sdk/testing/testing.cpp
  DESTINATION share/wavesmith-sdk/testing)

# Written into the build tree first, which find_package can then use like an install.
include(CMakePackageConfigHelpers)
configure_file(sdk/cmake/wavesmithConfig.cmake lib/cmake/wavesmith/wavesmithConfig.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/wavesmith/wavesmithConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake DESTINATION lib)

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/wavesmith)
install(DIRECTORY docs DESTINATION share/doc/wavesmith)
# The notices of what is compiled into our files.
foreach(package llvm-22-dev libboost1.81-dev libcli11-dev libdtl-dev nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION share/doc/wavesmith/notices RENAME ${package})
  endif()
endforeach()
