# A project of its own, which builds against an installed wavesmith.
cmake_minimum_required(VERSION 3.25)
project(wavesmith_examples LANGUAGES CXX)
option(BUILD_TESTING "Build the test suites" ON)
enable_testing()

find_package(wavesmith REQUIRED)
add_subdirectory(ScalarDivision)
add_subdirectory(Sigmoid)
