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

# This one makes the library's allocations fail.
target_link_options(api_test PRIVATE -Wl,--wrap=malloc,--wrap=calloc)

rulec_compile(rewrite_test ${CMAKE_CURRENT_SOURCE_DIR}/unit/rules/toy.ops ${CMAKE_CURRENT_SOURCE_DIR}/unit/rules/toy.rules)
