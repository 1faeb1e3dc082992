# What users get: the two libraries, the manual page, the files that other builds find Ingot by, and the Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(ingot_shared SHARED $<TARGET_OBJECTS:ingot_library>)
set_target_properties(ingot_shared PROPERTIES EXPORT_NAME ingot VERSION ${PROJECT_VERSION} SOVERSION 0)

# Hidden symbols still clash in a static link. So the archive holds one object, in which only the API is global, and
# the thunks of 32-bit x86, which the linker shares between objects.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    list(APPEND flags -flinker-output=nolto-rel)
  elseif(CMAKE_C_COMPILER_TARGET)
    list(APPEND flags --target=${CMAKE_C_COMPILER_TARGET})
  endif()
  add_custom_command(OUTPUT ingot.o
                     COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib -o ingot.o
                             -Wl,--whole-archive $<TARGET_FILE:ingot_library>
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=ingot_* --keep-global-symbol=__x86.* ingot.o
                     DEPENDS ingot_library VERBATIM)
  add_library(ingot_static STATIC ingot.o)
else()
  add_library(ingot_static STATIC $<TARGET_OBJECTS:ingot_library>)
endif()

foreach(library ingot_shared ingot_static)
  add_dependencies(${library} ingot_library)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ingot LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

add_custom_command(OUTPUT ingot.1 COMMAND ingot --man > ingot.1 DEPENDS ingot VERBATIM)
add_custom_target(manual ALL DEPENDS ingot.1)

# Not under a multiarch folder, where a cross build would not look.
set(package_folder lib/cmake/Ingot)
configure_package_config_file(IngotConfig.cmake.in IngotConfig.cmake INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

foreach(folder LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH relative_${folder} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()
file(RELATIVE_PATH relative_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" relative_prefix ${relative_prefix})
configure_file(ingot.pc.in ingot.pc @ONLY)

set(here ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS ingot)
install(TARGETS ingot_shared ingot_static EXPORT IngotLibraries INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT IngotLibraries NAMESPACE Ingot:: DESTINATION ${package_folder})
install(FILES ${here}/IngotConfig.cmake ${here}/IngotConfigVersion.cmake IngotAddModel.cmake toolchain_probe.c
        DESTINATION ${package_folder})
install(FILES ../include/ingot.h TYPE INCLUDE)
install(FILES ${here}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${here}/ingot.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../LICENSE TYPE DOC RENAME copyright)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Ingot authors")
  set(CPACK_PACKAGE_DESCRIPTION "Ingot turns an ONNX, TensorFlow or TFLite model into one object file and a C
header, which need no runtime. This package has the ingot command, the C
library, and their support for CMake and pkg-config.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/CompressManual.cmake)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS qemu-user)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  include(CPack)
endif()
