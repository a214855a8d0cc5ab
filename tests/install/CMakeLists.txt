if(NOT BUILD_TESTING)
  return()
endif()

wavesmith_add_test(new_pass_test new_pass_test.cpp)
add_dependencies(new_pass_test wavesmith Simplify)

# The first makes the packages, and the others use the tarball as someone with no checkout would.
set(packages ${CMAKE_CURRENT_BINARY_DIR}/packages)
add_test(NAME packages_test
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh ${packages} ${PROJECT_BINARY_DIR}
          ${Python_EXECUTABLE})
set_tests_properties(packages_test PROPERTIES FIXTURES_SETUP packages)
foreach(script tutorial examples)
  add_test(NAME ${script}_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${packages})
  set_tests_properties(${script}_test PROPERTIES FIXTURES_REQUIRED packages)
endforeach()

# Never built. It tells linters and editors how the projects that stand apart are compiled.
set(sdk ${PROJECT_SOURCE_DIR}/sdk)
file(GLOB apart application/*.c ${sdk}/template/*.cpp ${sdk}/template/*/*.cpp
  ${sdk}/examples/*/*.c ${sdk}/examples/*/*.cpp)
add_library(projects_apart OBJECT EXCLUDE_FROM_ALL ${apart})
target_link_libraries(projects_apart PRIVATE wavesmith::testing)
target_compile_definitions(projects_apart PRIVATE WAVESMITH_TEST_DIR=".")
