if(NOT BUILD_TESTING)
  return()
endif()

add_library(fuzz_targets OBJECT
  abi_target.cpp binary_targets.cpp pipeline_targets.cpp text_targets.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/plugins/runners/emulator)
target_compile_definitions(fuzz_targets PRIVATE
  WAVESMITH_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}" WAVESMITH_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(fuzz_targets PRIVATE wavesmith_pipeline)

function(link_fuzz_targets program)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:emulator>)
  target_link_libraries(${program} PRIVATE
    fuzz_targets wavesmith_size_list wavesmith_host $<TARGET_PROPERTY:emulator,LINK_LIBRARIES>)
  target_link_options(${program} PRIVATE LINKER:--gc-sections)
  add_dependencies(${program} emulator)
endfunction()

wavesmith_add_test(fuzz_replay_test replay_test.cpp)
link_fuzz_targets(fuzz_replay_test)

if(NOT WAVESMITH_SANITIZE MATCHES address)
  target_compile_options(fuzz_targets PRIVATE -O0)
  # Never built. It tells linters and editors how the file is compiled.
  add_library(fuzzer OBJECT EXCLUDE_FROM_ALL fuzzer.cpp)
  return()
endif()

add_executable(fuzzer fuzzer.cpp)
link_fuzz_targets(fuzzer)
# -fsanitize=fuzzer would put libstdc++ before the sanitizer's runtime, which must come first.
find_clang_runtime(libfuzzer fuzzer .a)
target_link_libraries(fuzzer PRIVATE ${libfuzzer})

# Only what the fuzzers steer by counts its branches, so that the suites can share this build.
set(counted -fsanitize=fuzzer-no-link)
target_compile_options(wavesmith_core PRIVATE ${counted})
target_compile_options(fuzz_targets PRIVATE ${counted})
foreach(target wavesmith_size_list wavesmith_allocator InsertWaits MergeWaits PairInstructions
    ResolveHazards HintDelays EmitAMDGPU Formula FuseReductions LowerTile)
  target_compile_options(${target} PRIVATE ${counted})
endforeach()
# These would share a header that was precompiled without that flag.
set_target_properties(FuseReductions LowerTile PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
function(count_branches target folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${counted} -O1)
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endfunction()
count_branches(wavesmith_host host check/npy.cpp launch/launcher.cpp launch/promises.cpp)
count_branches(emulator plugins/runners/emulator/load
  code_object.cpp disassembler.cpp program.cpp syntax.cpp)
