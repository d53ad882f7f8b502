# Each file of web/ becomes a string in the executable, which src/server/apis/page.cpp serves.
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web
     web/*.html web/*.js web/*.css web/*.svg)
set(entries "")
foreach(page_file IN LISTS page_files)
  file(READ ${PROJECT_SOURCE_DIR}/web/${page_file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "PageFile{\"/${page_file}\", \"${bytes}\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/${page_file})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/page_files.inc CONTENT "${entries}" @ONLY)

set_source_files_properties(src/server/apis/page.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
