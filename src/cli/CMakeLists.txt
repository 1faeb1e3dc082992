# The `ingot` command. Of the library it sees only `ingot.h`.
find_package(ZLIB REQUIRED)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(ingot ${command_sources})
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(ingot PRIVATE ${INGOT_WARNINGS})
target_link_libraries(ingot PRIVATE ingot_library ZLIB::ZLIB m ${CMAKE_DL_LIBS})
