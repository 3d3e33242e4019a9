cmake_minimum_required(VERSION 3.18)
project(freshberg VERSION 0.1.0 LANGUAGES C)

option(FRESHBERG_TESTS "Build the unit tests" OFF)
option(FRESHBERG_WERROR "Treat warnings as errors" OFF)
set(FRESHBERG_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(cmake/flags.cmake)
include(cmake/embed.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(PQ REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)

# A layer is the folder server/<name>. It links what it may use, so a call up the stack fails.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS server/${name}/*.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC server)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_layer(base PkgConfig::JANSSON PkgConfig::CRYPTO PkgConfig::ZLIB PkgConfig::CURL Threads::Threads m)

add_layer(iceberg base PkgConfig::SNAPPY PkgConfig::ZSTD)

add_layer(storage base PkgConfig::EXPAT)

add_layer(store base PkgConfig::PQ)

add_layer(http base PkgConfig::MICROHTTPD)

add_layer(cli http store storage)

add_executable(freshberg server/main.c)
target_link_libraries(freshberg PRIVATE cli)
install(TARGETS freshberg)

if(FRESHBERG_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
