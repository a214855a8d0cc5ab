cmake_minimum_required(VERSION 3.25)
project(MyPass LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE) # so that a fault names the line where it arose
  set(CMAKE_BUILD_TYPE Debug CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(BUILD_TESTING "Build the test suite" ON)
enable_testing()

find_package(wavesmith REQUIRED)
wavesmith_add_plugin(MyPass)

if(BUILD_TESTING)
  add_custom_target(check COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure USES_TERMINAL)
  add_dependencies(check MyPass_test)
endif()
