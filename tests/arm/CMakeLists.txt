# The NEON kernels alone, for a cross compiler that has none of Lamina's libraries.
cmake_minimum_required(VERSION 3.22)
project(lamina_arm LANGUAGES CXX)

cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
string(REGEX REPLACE "/$" "" PROJECT_SOURCE_DIR ${PROJECT_SOURCE_DIR})
include(${PROJECT_SOURCE_DIR}/cmake/settings.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/kernels.cmake)

set(others backends/cpu/self_test base/error formats/block_codecs formats/codebook_blocks formats/storage_type)
list(TRANSFORM others REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
add_executable(fingerprint fingerprint.cpp ${others})
target_include_directories(fingerprint PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fingerprint PRIVATE FMT_HEADER_ONLY)
target_compile_options(fingerprint PRIVATE -O0)
target_link_options(fingerprint PRIVATE -static)
set_source_files_properties(fingerprint.cpp PROPERTIES COMPILE_DEFINITIONS LAMINA_ISA=neon)

lamina_instruction_sets(fingerprint)
