add_library(wavesmith_pipeline STATIC
  backtrace.cpp
  contract.cpp
  files.cpp
  functions.cpp
  kernel_file.cpp
  loader.cpp
  machine_steps.cpp
  pipeline.cpp
  plan.cpp
  providers.cpp
  session.cpp
  setting.cpp
  spellings.cpp
  target_file.cpp
  toml.cpp)
target_link_libraries(wavesmith_pipeline
  PUBLIC wavesmith_core
  PRIVATE Boost::headers tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
target_compile_definitions(wavesmith_pipeline PRIVATE BOOST_DLL_USE_STD_FS)
# This code reads a few small files; optimising it further would only slow the build.
target_compile_options(wavesmith_pipeline PRIVATE -O1)
