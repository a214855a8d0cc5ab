# Register allocation, which SelectInstructions tries out and AllocateRegisters does. It is not
# installed.
add_library(wavesmith_allocator STATIC allocate.cpp holders.cpp liveness.cpp tuples.cpp)
target_link_libraries(wavesmith_allocator PUBLIC wavesmith::sdk PRIVATE Boost::headers)
target_include_directories(wavesmith_allocator INTERFACE ${PROJECT_SOURCE_DIR}/sdk)
