# `cpack` makes a .deb and a tarball of the install.
if(SKBUILD)
  return()
elseif(WAVESMITH_SELF_CONTAINED)
  set(CPACK_GENERATOR TGZ)
else()
  set(CPACK_GENERATOR DEB TGZ)
endif()
set(CPACK_PACKAGE_CONTACT "The wavesmith project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler from tensor formulas to AMD GPU kernels")
set(CPACK_PACKAGE_DESCRIPTION "It checks each kernel without a GPU. Every step is a plugin, and
the package holds the SDK for writing more.")
set(CPACK_PACKAGE_FILE_NAME wavesmith-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# It depends on the libraries that its files load. The rest is for passes and for Python.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, cmake, make, libfmt-dev, doctest-dev, python3 (<< 3.12)")
include(CPack)
