# A project of its own, which builds against an installed wavesmith.
cmake_minimum_required(VERSION 3.25)
project(wavesmith_examples LANGUAGES C CXX)
option(BUILD_TESTING "Build the test suites" ON)
enable_testing()

find_package(wavesmith REQUIRED)
foreach(example DrainWaits Fract ScalarDivision ShiftAdd Sigmoid TileBands)
  add_subdirectory(${example})
endforeach()
