if(NOT BUILD_TESTING)
  return()
endif()

wavesmith_add_test(new_pass_test new_pass_test.cpp)
add_dependencies(new_pass_test wavesmith Simplify)

# The first makes the packages, and the others use the tarball as someone with no checkout would.
set(packages ${CMAKE_CURRENT_BINARY_DIR}/packages)
add_test(NAME packages_test
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh ${packages} ${PROJECT_BINARY_DIR})
set_tests_properties(packages_test PROPERTIES FIXTURES_SETUP packages)
