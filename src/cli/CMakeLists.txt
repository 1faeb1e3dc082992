# The `ingot` command. Of the library it sees only `ingot.h`.
find_package(ZLIB REQUIRED)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(ingot ${command_sources})
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(ingot PRIVATE ${INGOT_WARNINGS})
target_link_libraries(ingot PRIVATE ingot_library ZLIB::ZLIB m)

# Without a back end the command still links, and serves `opt` and `run --interpret`.
file(GLOB back_end CONFIGURE_DEPENDS ../target/targets.c ../codegen/target.c)
list(LENGTH back_end back_end_parts)
target_link_options(ingot PRIVATE -no-pie -Wl,--warn-unresolved-symbols)
if(back_end_parts LESS 2)
  set_source_files_properties(../driver/compilation.c DIRECTORY ${PROJECT_SOURCE_DIR}
                              PROPERTIES COMPILE_DEFINITIONS WITHOUT_BACK_END)
endif()
