# One program holds every target. Without WINNOW_FUZZ the sources are only compiled, for the lint.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(wn_fuzz OBJECT ${sources})
target_include_directories(wn_fuzz PUBLIC ../unit)
target_compile_definitions(wn_fuzz PRIVATE WN_SOURCE_DIR="${CMAKE_SOURCE_DIR}")
target_link_libraries(wn_fuzz PUBLIC wn_pulsar wn_amqp wn_http)

if(WINNOW_FUZZ)
  file(GLOB support CONFIGURE_DEPENDS ../unit/support/fake_*.c ../unit/support/*_entries.c)
  target_sources(wn_fuzz PRIVATE ${support} ../unit/amqp/exchange.c)
  # Only the product's coverage should guide the search.
  target_compile_options(wn_fuzz PRIVATE -O0 -fno-sanitize=fuzzer-no-link,undefined)

  add_executable(fuzz ../../src/cli/lines.c ../../src/cli/row.c ../../src/cli/serve_options.c)
  target_link_libraries(fuzz PRIVATE wn_fuzz)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=wn_set_read,--wrap=wn_record_commit)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endif()
