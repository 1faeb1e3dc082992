# The `ingot` command. Of the library it sees only `ingot.h`.
#
# A small build takes two milliseconds, and loading a shared library a tenth of that. So libraries are linked statically
# where they can be, and the math library only if it is needed.
find_package(ZLIB REQUIRED)
find_library(STATIC_ZLIB libz.a)
if(STATIC_ZLIB)
  set_target_properties(ZLIB::ZLIB PROPERTIES IMPORTED_LOCATION_RELEASE ${STATIC_ZLIB})
endif()

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(ingot ${command_sources})
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(ingot PRIVATE ${INGOT_WARNINGS})
target_link_libraries(ingot PRIVATE ingot_library ZLIB::ZLIB c m ${CMAKE_DL_LIBS})
# At a fixed address, the targets' op tables need no relocation when it starts.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(ingot PRIVATE LINKER:--as-needed -no-pie)
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES -l:libgomp.a -pthread ${CMAKE_DL_LIBS})
  check_c_source_compiles("int omp_get_max_threads(void); int main(void) { return !omp_get_max_threads(); }" HAS_STATIC_GOMP)
  if(HAS_STATIC_GOMP AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set_source_files_properties(threads.c PROPERTIES COMPILE_OPTIONS ${OpenMP_C_FLAGS})
    target_link_libraries(ingot PRIVATE ${CMAKE_REQUIRED_LIBRARIES})
  else()
    target_link_libraries(ingot PRIVATE OpenMP::OpenMP_C)
  endif()
endif()
