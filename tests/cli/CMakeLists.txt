if(NOT BUILD_TESTING)
  return()
endif()

wavesmith_add_test(cli_test
  checks_test.cpp faults_test.cpp files_test.cpp model_test.cpp pipelines_test.cpp plugins_test.cpp run_test.cpp
  support.cpp test_support_test.cpp views_test.cpp)
set(test_plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set(broken_plugins ${CMAKE_CURRENT_BINARY_DIR}/broken)
target_compile_definitions(cli_test PRIVATE
  TEST_PLUGINS="${test_plugins}" BROKEN_PLUGINS="${broken_plugins}")
string(COMPARE NOTEQUAL "${WAVESMITH_SANITIZE}" "" is_sanitized)
set_source_files_properties(files_test.cpp PROPERTIES COMPILE_DEFINITIONS IS_SANITIZED=${is_sanitized})
add_dependencies(cli_test wavesmith interpreter Formula)

set(WAVESMITH_PLUGIN_DIR ${test_plugins})
foreach(mock MockEmitter MockRunner)
  wavesmith_add_plugin(${mock} SOURCES plugins/${mock}.cpp)
  target_compile_options(${mock} PRIVATE -O0)
  add_dependencies(cli_test ${mock})
endforeach()

function(add_unruly name role)
  wavesmith_add_plugin(${name} SOURCES plugins/Unruly.cpp LIBRARIES Threads::Threads)
  target_compile_definitions(${name} PRIVATE UNRULY_NAME="${name}" UNRULY_ROLE=${role})
  add_dependencies(cli_test ${name})
endfunction()

add_unruly(UnrulyFrontend WS_FRONTEND)
add_unruly(UnrulyPass WS_PASS)
add_unruly(UnrulyEmitter WS_EMITTER)

function(add_outsider name role needs)
  wavesmith_add_plugin(${name} SOURCES plugins/Outsider.cpp)
  target_compile_options(${name} PRIVATE -O0 -g1)
  target_compile_definitions(${name} PRIVATE
    OUTSIDER_NAME="${name}" OUTSIDER_ROLE=${role} OUTSIDER_NEEDS="${needs}")
endfunction()

add_outsider(Outsider WS_PASS "")
add_outsider(Peephole WS_MACHINE_PASS selected)

foreach(name Noisy Loud)
  wavesmith_add_plugin(${name} SOURCES plugins/Noisy.cpp)
  target_compile_definitions(${name} PRIVATE NOISY_NAME="${name}")
endforeach()

# These also hold the ABI's headers to pedantic C99.
function(add_probe name)
  wavesmith_add_plugin(${name} SOURCES plugins/probe.c)
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -pedantic-errors)
  target_compile_definitions(${name} PRIVATE PROBE_NAME="${name}" ${ARGN})
  add_dependencies(cli_test ${name})
endfunction()

add_probe(Probe)
add_probe(WrongSign PROBE_ACT="negate")
add_probe(Giver [[PROBE_FIELDS=.apply=probe,.establishes="given"]])
add_probe(Needer [[PROBE_FIELDS=.apply=probe,.needs="given"]])
add_probe(Spoiler [[PROBE_FIELDS=.apply=probe,.invalidates="given"]])
add_probe(Misspelt [[PROBE_FIELDS=.apply=probe,.excludes="adressed"]])
add_probe(Early [[PROBE_FIELDS=.apply=probe,.excludes="given"]])

set(WAVESMITH_PLUGIN_DIR ${broken_plugins})
add_probe(NoSymbol wavesmith_plugin=another_symbol)
if(WAVESMITH_SANITIZE) # which links with LLD
  target_link_options(NoSymbol PRIVATE LINKER:--undefined-version)
endif()
add_probe(NewerAbi PROBE_ABI=2)
add_probe(ShortDescriptor PROBE_SIZE=8)
add_probe(NewerApi PROBE_API_SIZE=65536)
add_probe(NullSummary PROBE_SUMMARY=NULL)
add_probe(NullApply PROBE_FIELDS=.apply=NULL)
add_probe(NullHelp PROBE_HELP=NULL)
add_probe(WrongDefault PROBE_COUNT="many")

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(environment
  PYTHONPATH=${WAVESMITH_PYTHON_DIR} PYTHONDONTWRITEBYTECODE=1 WAVESMITH=$<TARGET_FILE:wavesmith>
  TEST_PLUGINS=${test_plugins})
foreach(suite boundaries ending input limits machine mistakes outsiders ranges replacing verdicts)
  add_test(NAME cli_${suite}_test COMMAND Python3::Interpreter -m unittest ${suite}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli_${suite}_test PROPERTIES ENVIRONMENT "${environment}")
endforeach()
