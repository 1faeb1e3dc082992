# The prelude's text becomes the initializer of a C array. A change to any file makes the build configure again.
file(GLOB prelude_files CONFIGURE_DEPENDS *.ir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_files})

set(initializer "")
foreach(path ${prelude_files})
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(APPEND initializer "${bytes}\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/prelude_text.inc CONTENT "${initializer}")
