if(NOT BUILD_TESTING)
  return()
endif()
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /usr/include NO_DEFAULT_PATH)
if(NOT HIP_INCLUDE_DIR)
  message(WARNING "libamdhip64-dev is not installed, so nothing that uses HIP will be tested")
  return()
endif()

# A libamdhip64 for tests, which runs kernels in the emulator. See README.md.
add_library(hip_mock SHARED
  mock/api.cpp mock/module.cpp mock/runtime.cpp $<TARGET_OBJECTS:emulator>)
target_include_directories(hip_mock
  PUBLIC mock/include PRIVATE ${PROJECT_SOURCE_DIR}/plugins/runners/emulator)
target_compile_definitions(hip_mock PUBLIC __HIP_PLATFORM_AMD__)
target_compile_options(hip_mock PRIVATE -O0)
target_link_libraries(hip_mock PRIVATE $<TARGET_PROPERTY:emulator,LINK_LIBRARIES>)
target_link_options(hip_mock PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mock/exports.map
  LINKER:--no-undefined,--gc-sections,--as-needed,-z,nodelete)
set_target_properties(hip_mock PROPERTIES
  OUTPUT_NAME amdhip64 SOVERSION 5 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
set_source_files_properties(mock/api.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=default)
add_dependencies(hip_mock emulator)

wavesmith_add_test(hip_test mock_test.cpp runner_test.cpp)
target_link_libraries(hip_test PRIVATE hip_mock Threads::Threads)
find_library(HIP_LIBRARY amdhip64 REQUIRED)
target_include_directories(hip_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(hip_test PRIVATE
  MOCK_FOLDER="$<TARGET_FILE_DIR:hip_mock>" REAL_LIBRARY="${HIP_LIBRARY}")
add_dependencies(hip_test product)
