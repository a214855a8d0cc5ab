# A project in C alone, which examples.sh builds against an install.
cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES C)
find_package(wavesmith 0.1 REQUIRED)

add_executable(application main.c)
target_link_libraries(application PRIVATE wavesmith::wavesmith)
wavesmith_add_plugin(ExactReciprocals
  SOURCES ${wavesmith_SDK_DIR}/examples/ExactReciprocals/ExactReciprocals.c LIBRARIES m)
add_custom_target(kernel ALL VERBATIM COMMAND wavesmith::program compile
  ${wavesmith_SDK_DIR}/examples/ExactReciprocals/kernel.toml -o .)
