add_library(wavesmith_core STATIC
  abi/api.cpp
  abi/attribute_watch.cpp
  expr/facts.cpp
  expr/linear.cpp
  expr/pool.cpp
  expr/rewrite.cpp
  expr/simplify.cpp
  graph/code.cpp
  graph/control.cpp
  graph/coordinates.cpp
  graph/digraph.cpp
  graph/effects.cpp
  graph/kinds.cpp
  graph/tiles.cpp
  graph/values.cpp
  text/code_text.cpp
  text/parse_expr.cpp
  text/parse_graph.cpp
  text/print_expr.cpp
  text/print_graph.cpp
  text/scanner.cpp
  text/type_spellings.cpp
  verify/check_coordinate.cpp
  verify/check_layouts.cpp
  verify/check_operation.cpp
  verify/properties.cpp
  verify/scope.cpp
  verify/verify.cpp)
target_include_directories(wavesmith_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wavesmith_core PUBLIC wavesmith::sdk PRIVATE Boost::headers)
target_compile_definitions(wavesmith_core PUBLIC WAVESMITH_VERSION="${PROJECT_VERSION}")

add_subdirectory(pipeline)
