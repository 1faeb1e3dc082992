cmake_minimum_required(VERSION 3.18)
project(ingot VERSION 0.1.0 LANGUAGES C DESCRIPTION "Compiles trained models to stand-alone object files")

option(INGOT_CHECKED "Verify the IR after every pass and check every register allocation" OFF)
option(INGOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(INGOT_FUZZ "Build the fuzzer, which needs clang and libFuzzer" OFF)
option(INGOT_WERROR "Treat warnings as errors" OFF)
option(INGOT_ZLIB "Read and write .npz files, which needs zlib" ON)
option(INGOT_PYTHON "Build the Python package, which needs Python's headers" OFF)
option(INGOT_TESTS "Build the tests, which need cmocka" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without contraction, whatever is computed at compile time has the same bits on every host.
add_compile_options(-ffp-contract=off -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR MATCHES s390 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-fexcess-precision=fast) # or strict C computes floats as doubles there
endif()
add_compile_definitions(_DEFAULT_SOURCE INGOT_CHECKED=$<BOOL:${INGOT_CHECKED}>)
if(INGOT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    add_compile_options(-fno-sanitize=pointer-overflow) # which objects to the end of an empty array: null plus 0
  endif()
endif()
set(INGOT_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
    $<$<BOOL:${INGOT_WERROR}>:-Werror>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
# With every symbol, for the programs built here. `packaging/` makes the libraries that users link from its objects.
add_library(ingot_library STATIC ${library_sources})
set_target_properties(ingot_library PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(ingot_library PUBLIC include PRIVATE src ${PROJECT_BINARY_DIR}/generated)
target_compile_options(ingot_library PRIVATE ${INGOT_WARNINGS})
target_compile_definitions(ingot_library PRIVATE INGOT_VERSION="${PROJECT_VERSION}")

# Makes generated/NAME.inc, the text as the initializer of a C array. A change to a further argument, one of the files
# that the text came from, makes the build configure again.
function(embed_text name text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "0x\\1," initializer "${digits}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${initializer}\n")
endfunction()

if(INGOT_FUZZ)
  # Coverage of the readers alone steers the fuzzer, which would otherwise spend its time on the back end's branches.
  set(reader_sources ${library_sources})
  list(FILTER reader_sources INCLUDE REGEX "/src/(import|ir)/")
  set_source_files_properties(${reader_sources} PROPERTIES COMPILE_FLAGS -fsanitize=fuzzer-no-link)
endif()

foreach(part rulec rulec/prover prelude src/page src/cli bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

file(GLOB_RECURSE rulec_inputs CONFIGURE_DEPENDS src/*.ops src/*.rules)
rulec_compile(ingot_library ${rulec_inputs})
# Every weight passes through the loops of these.
set_source_files_properties(src/ir/strided.c src/ir/reference.c ${PROJECT_BINARY_DIR}/generated/generic_ops.c
                            PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

if(NOT SKBUILD)
  add_subdirectory(packaging)
endif()

if(INGOT_PYTHON)
  add_subdirectory(python)
endif()

if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(INGOT_FUZZ OR (INGOT_TESTS AND INGOT_ZLIB))
  add_subdirectory(tests/fuzz)
endif()
