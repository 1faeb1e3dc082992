# Each `unit/NAME_test.c` is one cmocka program. The other files in `unit/` support them all.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
file(GLOB support_sources CONFIGURE_DEPENDS unit/*.c)
list(FILTER support_sources EXCLUDE REGEX "_test\\.c$")

add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC unit ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(test_support PRIVATE TOOLCHAIN_TABLE="${CMAKE_CURRENT_SOURCE_DIR}/toolchains.txt")
target_link_libraries(test_support PUBLIC ingot_library ${CMOCKA_LIBRARY} m)

foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# A model of each format, for the tests of the API.
foreach(archive tensorflow/graphdefs tensorflow/saved_models tflite/builtins_control)
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/${archive}.tar.xz
       DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
endforeach()
target_compile_definitions(test_support INTERFACE SOURCES="${PROJECT_SOURCE_DIR}/"
                           UNPACKED="${CMAKE_CURRENT_BINARY_DIR}/fixtures/")

# This one makes the library's allocations fail, and counts what is given back.
foreach(name malloc calloc aligned_alloc free mmap munmap mprotect fopen realpath arena_allocate
        arena_allocate_uninitialized arena_copy arena_string)
  target_link_options(allocation_test PRIVATE -Wl,--wrap=${name})
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(threads_test PRIVATE Threads::Threads)

add_executable(formula ${PROJECT_SOURCE_DIR}/examples/formula/formula.c)
target_link_libraries(formula PRIVATE ingot_library)
add_test(NAME formula_example COMMAND formula "sqrt(x * x + 16) - exp(0) + -x / 2" 3 0)
set_tests_properties(formula_example PROPERTIES PASS_REGULAR_EXPRESSION "^2.5\n3\n$")

rulec_compile(rewrite_test ${CMAKE_CURRENT_SOURCE_DIR}/unit/rules/toy.ops ${CMAKE_CURRENT_SOURCE_DIR}/unit/rules/toy.rules)
