# The library of GPU kernels, which `lamina` loads on --device cuda. It needs the CUDA toolkit and nothing else.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES OFF)
set(CMAKE_BUILD_TYPE Release)
project(lamina_cuda LANGUAGES CXX CUDA)

option(LAMINA_WERROR "Treat warnings, and spilled registers, as errors" OFF)
set(LAMINA_GPUS "sm_80,sm_89,sm_90" CACHE STRING "Those that get machine code; later ones compile the PTX at load")
find_package(CUDAToolkit 12.4 REQUIRED)

cmake_path(SET sources NORMALIZE ${PROJECT_SOURCE_DIR}/../../src)
file(GLOB kernels CONFIGURE_DEPENDS ${sources}/backends/cuda/kernels/*.cu)
add_library(lamina-cuda MODULE ${kernels})
target_include_directories(lamina-cuda PRIVATE ${sources})
set_target_properties(lamina-cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden)
target_link_libraries(lamina-cuda PRIVATE CUDA::cublasLt)

# No kernel needs more than sm_80's instructions, so one PTX serves all. As on the CPU, a multiply-add is fused only
# where the source asks: otherwise two rows of one unrolled loop could round differently.
target_compile_options(lamina-cuda PRIVATE
  --std=c++20 --gpu-architecture=compute_80 --gpu-code=${LAMINA_GPUS},compute_80 --expt-relaxed-constexpr --fmad=false
  -Xfatbin=--compress-all -Xptxas=--warn-on-spills $<$<BOOL:${LAMINA_WERROR}>:--Werror=all-warnings>)
