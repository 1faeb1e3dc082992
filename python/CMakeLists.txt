# The Python package. It is put together in python/ingot of the build folder, from where the tests import it. A wheel
# holds the install component `python`.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)

Python_add_library(ingot_python MODULE native.c ${PROJECT_SOURCE_DIR}/src/cli/threads.c)
set_target_properties(ingot_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
                                              C_VISIBILITY_PRESET hidden)
target_compile_definitions(ingot_python PRIVATE Py_LIMITED_API=0x030b0000)
target_compile_options(ingot_python PRIVATE ${INGOT_WARNINGS})
target_include_directories(ingot_python PRIVATE ${PROJECT_SOURCE_DIR}/src/cli)
target_link_libraries(ingot_python PRIVATE ingot_library)
# Another copy of the library in the same process must not take the place of this one.
target_link_options(ingot_python PRIVATE LINKER:--exclude-libs,ALL)
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(ingot_python PRIVATE OpenMP::OpenMP_C)
endif()

file(GLOB sources CONFIGURE_DEPENDS ingot/*.py ingot/*.pyi ingot/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS ingot_python DESTINATION ingot COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:ingot> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
