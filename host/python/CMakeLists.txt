# The Python package. Its sources are in python/, and its compiled part here.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2 CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs nanobind and Python's headers")
  endif()
  message(WARNING "There is no Python with nanobind, so the Python package is left out")
  return()
endif()

nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  call.cpp code.cpp emulation.cpp formulas.cpp module.cpp runtime.cpp)
target_link_libraries(_native PRIVATE wavesmith_host)
if(WAVESMITH_SANITIZE) # it calls the vendors' functions with plain types in place of their own
  set_source_files_properties(runtime.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
endif()
target_link_options(_native PRIVATE LINKER:--gc-sections LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WAVESMITH_PYTHON_DIR}/wavesmith)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/wavesmith/*.py*
  ${PROJECT_SOURCE_DIR}/python/wavesmith/py.typed)
file(GLOB stale ${WAVESMITH_PYTHON_DIR}/wavesmith/*.py)
file(REMOVE ${WAVESMITH_PYTHON_DIR}/none ${stale})
file(MAKE_DIRECTORY ${WAVESMITH_PYTHON_DIR}/wavesmith)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${WAVESMITH_PYTHON_DIR}/wavesmith/${name} SYMBOLIC)
endforeach()
