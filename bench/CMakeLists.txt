foreach(name working_day bookkeeping sampling)
  add_executable(${name} ${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE lamina_engine)
endforeach()

add_test(NAME working_day COMMAND working_day)  # it counts tokens, not time

add_executable(kernels kernels.cpp)
target_link_libraries(kernels PRIVATE lamina_backends benchmark::benchmark)

add_executable(sparse_attention sparse_attention.cpp)
target_link_libraries(sparse_attention PRIVATE lamina_backends lamina_layers benchmark::benchmark)

add_executable(grammars grammars.cpp)
target_link_libraries(grammars PRIVATE lamina_text_grammar nlohmann_json::nlohmann_json OpenSSL::Crypto)
