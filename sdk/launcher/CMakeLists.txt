# Writes NAME.h for the emitters. It is not installed.
add_library(wavesmith_launcher STATIC field_names.cpp function.cpp header.cpp promises.cpp)
target_link_libraries(wavesmith_launcher PUBLIC wavesmith::sdk PRIVATE ${XXHASH_LIBRARY})

# Gives an emitter the fixed text of its headers, as a string literal in header_template.inc.
function(wavesmith_add_header_template emitter runtime_file)
  set(views_file ${PROJECT_SOURCE_DIR}/sdk/include/wavesmith/draft/views.h)
  set(planning_file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/planning.h.in)
  file(READ ${views_file} views)
  file(READ ${planning_file} planning)
  file(READ ${runtime_file} text)
  string(REPLACE "@PLANNING@\n" "${planning}" text "${text}")
  string(REPLACE "@VIEWS@\n" "${views}" text "${text}")
  file(CONFIGURE OUTPUT generated/header_template.inc CONTENT "R\"template(@text@)template\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${runtime_file} ${planning_file} ${views_file})
  set_source_files_properties(${emitter}.cpp PROPERTIES
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated;${PROJECT_SOURCE_DIR}/sdk")
  target_link_libraries(${emitter} PRIVATE wavesmith_launcher)
endfunction()
