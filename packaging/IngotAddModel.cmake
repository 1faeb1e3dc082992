# ingot_add_model(TARGET MODEL [NAME name] [CPU level] [FLAGS flag...] [DEPENDS file...])
#
# Compiles MODEL for the machine that the project's compiler builds for, links it into TARGET, and lets TARGET include
# NAME.h. NAME is also the prefix of its symbols, and by default is MODEL's name without its extension. FLAGS go to
# `ingot build`. Paths, also those in FLAGS, start from the current source folder.

cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)

# The compiler is asked, since CMAKE_SYSTEM_PROCESSOR knows nothing of -m32, of an ABI, or of CC=aarch64-linux-gnu-gcc.
function(_ingot_toolchain_flags result language)
  string(MD5 key "${CMAKE_${language}_COMPILER} ${CMAKE_${language}_COMPILER_TARGET} ${CMAKE_${language}_FLAGS}")
  if(NOT _ingot_flags_${key})
    set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/ingot")
    string(TOLOWER probe.${language} probe)
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/toolchain_probe.c" "${folder}/${probe}" COPYONLY)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    try_compile(_ingot_probe_compiles "${folder}" "${folder}/${probe}" COPY_FILE "${folder}/probe.a"
                COMPILE_DEFINITIONS -fno-lto OUTPUT_VARIABLE output)
    if(NOT _ingot_probe_compiles)
      message(FATAL_ERROR "ingot_add_model: cannot ask ${CMAKE_${language}_COMPILER} for its target:\n${output}")
    endif()
    file(STRINGS "${folder}/probe.a" answer REGEX "ingot-flags\\(")
    if(NOT answer MATCHES "ingot-flags\\(([^)]+)\\)")
      message(FATAL_ERROR "ingot_add_model: Ingot has no code generator for what ${CMAKE_${language}_COMPILER} builds\n"
                          "Use a toolchain that writes ELF for amd64, 386, arm64, ppc64le, riscv64 or s390x.")
    endif()
    separate_arguments(flags UNIX_COMMAND "${CMAKE_MATCH_1}")
    set(_ingot_flags_${key} "${flags}" CACHE INTERNAL "")
  endif()
  set(${result} ${_ingot_flags_${key}} PARENT_SCOPE)
endfunction()

function(ingot_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 option "" "NAME;CPU" "FLAGS;DEPENDS")
  list(REMOVE_ITEM option_KEYWORDS_MISSING_VALUES FLAGS DEPENDS)
  if(DEFINED option_UNPARSED_ARGUMENTS OR option_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "ingot_add_model: unexpected '${option_UNPARSED_ARGUMENTS}${option_KEYWORDS_MISSING_VALUES}'\n"
                        "Write ingot_add_model(TARGET MODEL [NAME name] [CPU level] [FLAGS flag...] [DEPENDS file...]).")
  endif()
  if(CMAKE_VERSION VERSION_LESS 3.20)
    message(FATAL_ERROR "ingot_add_model needs CMake 3.20 or later")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "EXECUTABLE|STATIC|SHARED|MODULE")
    message(FATAL_ERROR "ingot_add_model: ${target} cannot hold an object file\n"
                        "Name an executable, or a static, shared or module library.")
  endif()
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  elseif(CMAKE_CXX_COMPILER_LOADED)
    set(language CXX)
  else()
    message(FATAL_ERROR "ingot_add_model: the project has no compiler to take a target from\nEnable C or CXX.")
  endif()

  _ingot_toolchain_flags(flags ${language})
  if(DEFINED option_CPU)
    list(APPEND flags --cpu "${option_CPU}")
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  if(DEFINED option_NAME)
    set(name "${option_NAME}")
    list(APPEND flags --name "${name}")
  else()
    get_filename_component(name "${model}" NAME_WLE)
  endif()

  get_property(names TARGET ${target} PROPERTY INGOT_MODELS)
  if(name IN_LIST names)
    message(FATAL_ERROR "ingot_add_model: ${target} already has a model named '${name}'\nGive this one another NAME.")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY INGOT_MODELS "${name}")

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.ingot")
  set(stem "${folder}/${name}")
  set(outputs "${stem}.o" "${stem}.h")
  add_custom_command(OUTPUT ${outputs}
                     COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
                     COMMAND "$<TARGET_FILE:Ingot::compiler>" build "${model}" -o "${stem}.o" --depfile "${stem}.d"
                             ${flags} ${option_FLAGS}
                     DEPENDS "${model}" "$<TARGET_FILE:Ingot::compiler>" ${option_DEPENDS}
                     DEPFILE "${stem}.d"
                     WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                     COMMENT "Compiling the model ${name} for ${target}"
                     VERBATIM COMMAND_EXPAND_LISTS)
  # The language lets a library hold nothing but models.
  set_source_files_properties("${stem}.o" TARGET_DIRECTORY ${target} PROPERTIES EXTERNAL_OBJECT ON LANGUAGE ${language})
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")

  # A rule serves only the targets of its own folder.
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    string(MAKE_C_IDENTIFIER "ingot_${target}_${name}" step)
    add_custom_target(${step} DEPENDS ${outputs})
    add_dependencies(${target} ${step})
    set_source_files_properties(${outputs} TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()
endfunction()

cmake_policy(POP)
