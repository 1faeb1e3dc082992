# The prover, and the target `prove` that runs it on every rule. Only those and the tests need Z3.
find_path(Z3_INCLUDE_DIRECTORY z3.h)
find_library(Z3_LIBRARY z3)
if(NOT Z3_INCLUDE_DIRECTORY OR NOT Z3_LIBRARY)
  add_custom_target(prove COMMAND ${CMAKE_COMMAND} -E echo "Install Z3 (on Debian, libz3-dev) and run cmake again."
                    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  return()
endif()

add_executable(write_fold EXCLUDE_FROM_ALL write_fold.c ../builtins.c)
target_include_directories(write_fold PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_options(write_fold PRIVATE ${INGOT_WARNINGS})
add_custom_command(OUTPUT fold.c COMMAND write_fold fold.c DEPENDS write_fold VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c ../*.c)
list(FILTER sources EXCLUDE REGEX "/(write_fold|\\.\\./main|\\.\\./emit[a-z_]*|\\.\\./loops)\\.c$")
add_executable(prover ${sources} fold.c)
if(NOT INGOT_TESTS)
  set_target_properties(prover PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_include_directories(prover PRIVATE .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated
                           ${Z3_INCLUDE_DIRECTORY})
target_compile_options(prover PRIVATE ${INGOT_WARNINGS})
target_link_libraries(prover PRIVATE ingot_library ${Z3_LIBRARY} m)
find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(prover PRIVATE OpenMP::OpenMP_C)
else()
  target_compile_options(prover PRIVATE -Wno-unknown-pragmas)
endif()

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/*.ops
     ${PROJECT_SOURCE_DIR}/src/*.rules)
add_custom_target(prove COMMAND prover --cache ${CMAKE_CURRENT_BINARY_DIR}/answers.txt --least 90 src/ir/generic.ops ${inputs}
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} USES_TERMINAL VERBATIM)
