cmake_minimum_required(VERSION 3.18)
project(winnow VERSION 0.1.0 LANGUAGES C)

option(WINNOW_TESTS "Build the unit tests" OFF)
option(WINNOW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WINNOW_FUZZ "Build the fuzzers, which needs clang and WINNOW_SANITIZE" OFF)
option(WINNOW_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions guard the broker's promises, so optimised builds keep them.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE WN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
if(WINNOW_WERROR)
  add_compile_options(-Werror)
endif()
if(WINNOW_TESTS)
  add_compile_options(-g1) # Enough for a stack trace, and quicker to build.
endif()
if(WINNOW_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(WN_WORTH_WARMING=1)
endif()
if(WINNOW_FUZZ)
  # A call for each check of an address, in place of inline code, makes the build much quicker.
  add_compile_options(-fsanitize=fuzzer-no-link -fsanitize-address-outline-instrumentation -g1 $<$<CONFIG:Debug>:-O0>)
endif()
include_directories(include src)
include_directories(SYSTEM ${CMAKE_BINARY_DIR}/generated)

include(CheckIPOSupported)
include(CheckSymbolExists)
if(NOT WINNOW_TESTS AND NOT WINNOW_SANITIZE)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION OUTPUT ignored)
endif()
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

# A room is a folder of src/, built as a library that links the rooms it may use.
function(add_room name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.c)
  add_library(wn_${name} STATIC ${sources} cmake/empty.c)
  target_compile_options(wn_${name} PRIVATE -Wconversion)
  target_link_libraries(wn_${name} PUBLIC ${ARGN})
endfunction()

set(generated ${CMAKE_BINARY_DIR}/generated/wire/pulsar.pb-c)
add_custom_command(
  OUTPUT ${generated}.c ${generated}.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_BINARY_DIR}/generated
  COMMAND ${PROTOC_C} -I${CMAKE_SOURCE_DIR}/src --c_out=${CMAKE_BINARY_DIR}/generated wire/pulsar.proto
  DEPENDS src/wire/pulsar.proto)
add_library(wn_generated STATIC ${generated}.c)
target_link_libraries(wn_generated PUBLIC protobuf-c)

# The API's description is served from inside the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/http/openapi.json)
file(READ src/http/openapi.json description HEX)
string(REGEX REPLACE "(..)" "0x\\1," description "${description}")
file(CONFIGURE OUTPUT generated/http/openapi.inc CONTENT "${description}\n")
include(cmake/console.cmake)

add_room(base roaring isal xxhash inih utf8proc m)
add_room(selector wn_base utf8proc)
add_room(match wn_selector)
add_room(wire wn_base wn_generated lz4 z zstd snappy)
add_room(message wn_wire wn_selector jansson)
add_room(store wn_base)
add_room(dispatch wn_base)
add_room(auth wn_base)
add_room(broker wn_match wn_message wn_store wn_dispatch wn_auth)
add_room(pulsar wn_broker)
add_room(amqp wn_broker qpid-proton)
add_room(http wn_broker http_parser jansson)
add_room(server wn_pulsar wn_amqp wn_http uv Threads::Threads ${CMAKE_DL_LIBS})
add_room(client wn_message qpid-proton http_parser uv)

set(CMAKE_REQUIRED_LIBRARIES roaring)
check_symbol_exists(roaring_uint32_iterator_move_equalorlarger roaring/roaring.h ROARING_HAS_NEW_NAMES)
if(ROARING_HAS_NEW_NAMES)
  target_compile_definitions(wn_base PRIVATE WN_ROARING_HAS_NEW_NAMES)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(winnow ${cli_sources})
target_compile_options(winnow PRIVATE -Wconversion)
target_link_libraries(winnow PRIVATE wn_server wn_client jansson)

# libwinnow: the selector language alone.
file(GLOB selector_sources CONFIGURE_DEPENDS src/selector/*.c)
add_library(libwinnow SHARED ${selector_sources} cmake/empty.c)
set_target_properties(libwinnow PROPERTIES OUTPUT_NAME winnow VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(libwinnow PRIVATE LINKER:--as-needed LINKER:--no-undefined)
target_link_libraries(libwinnow PRIVATE wn_base utf8proc)

# A dispatcher plugin FOLDER/NAME.c becomes FOLDER/NAME.so beside the program. It sees only the public headers.
function(add_plugin folder name)
  add_library(plugin_${name} MODULE ${folder}/${name}.c)
  set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${folder} INCLUDE_DIRECTORIES ${CMAKE_SOURCE_DIR}/include)
  target_compile_options(plugin_${name} PRIVATE -Wconversion)
  target_link_libraries(plugin_${name} PRIVATE ${ARGN})
endfunction()

add_plugin(plugins balance)
add_plugin(plugins canary)
add_plugin(plugins content jansson)
add_plugin(plugins ratelimit m)
add_plugin(bench accept_all)

# The folder bench/NAME becomes the program bench/NAME.
function(add_bench_program name)
  file(GLOB sources CONFIGURE_DEPENDS bench/${name}/*.c)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
  target_compile_options(${name} PRIVATE -Wconversion)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_bench_program(evaluate libwinnow)
add_bench_program(load wn_client)
add_bench_program(relay wn_client)

include(cmake/install.cmake)

if(WINNOW_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/sim)
endif()
if(WINNOW_FUZZ OR WINNOW_WERROR)
  add_subdirectory(tests/fuzz)
endif()
