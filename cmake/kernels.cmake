# lamina_backends holds the portable build of the CPU kernels. This adds one more for each instruction set.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/*.cpp)

# The kernels are always optimized: a library function left out of line here could replace a baseline one at link time.
function(lamina_instruction_set target name primitives)
  add_library(lamina_kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(lamina_kernels_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(lamina_kernels_${name} PRIVATE LAMINA_ISA=${name} ${primitives})
  target_compile_options(lamina_kernels_${name} PRIVATE -O2 ${ARGN})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:lamina_kernels_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  lamina_instruction_set(lamina_backends avx2 LAMINA_AVX2 -march=haswell)
  lamina_instruction_set(lamina_backends avx_vnni LAMINA_AVX2 -march=haswell -mavxvnni)
  lamina_instruction_set(lamina_backends avx512 LAMINA_AVX512 -march=cascadelake)
endif()

if(LAMINA_TESTS)
  lamina_instruction_set(lamina_backends_test wide_twin LAMINA_WIDE_TWIN -O0 -Wno-psabi)  # plain code, run once
endif()
