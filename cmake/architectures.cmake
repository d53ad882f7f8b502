# A model's file is its registration: each `void name(Model& m)` in src/models becomes an architecture. Its folder is its
# kind, and the comment above it names its families.
file(GLOB_RECURSE model_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/models/*.cpp)
set(entries "")
foreach(model_file IN LISTS model_files)
  cmake_path(GET model_file PARENT_PATH kind)
  cmake_path(GET kind FILENAME kind)
  file(READ ${model_file} text)
  string(REPLACE ";" "," text "${text}")  # a semicolon would split the list of matches
  set(pattern "(\n// ([^\n]*))?\nvoid ([a-z0-9_]+)\\(Model& m\\) {[\n ]*(m.reads_text_only)?")
  string(REGEX MATCHALL "${pattern}" definitions "${text}")
  foreach(definition IN LISTS definitions)
    string(REGEX MATCH "${pattern}" definition "${definition}")
    set(text_only false)
    if(CMAKE_MATCH_4)
      set(text_only true)
    endif()
    string(APPEND entries "LAMINA_ARCHITECTURE(${CMAKE_MATCH_3}, \"${kind}\", R\"(${CMAKE_MATCH_2})\", ${text_only})\n")
  endforeach()
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model_files})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/architectures.inc CONTENT "${entries}" @ONLY)

target_include_directories(lamina_models PRIVATE ${PROJECT_BINARY_DIR}/generated)
