# `replay` runs files through the targets with any compiler, and `fuzzer` searches for such files with libFuzzer.
find_package(ZLIB REQUIRED)
set(array_sources array.c npy.c npz.c support.c)
list(TRANSFORM array_sources PREPEND ${PROJECT_SOURCE_DIR}/src/cli/)

add_library(fuzz_targets STATIC targets.c arrays.c ${array_sources})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(fuzz_targets PUBLIC ingot_library ZLIB::ZLIB m)
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=allocate,--wrap=format,--wrap=shown,--wrap=refuse)
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=checksum_matches)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz_targets)

file(GLOB folders CONFIGURE_DEPENDS regressions/*)
foreach(folder ${folders})
  get_filename_component(name ${folder} NAME)
  file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME replay_${name} COMMAND replay ${name} ${inputs})
endforeach()

if(INGOT_FUZZ)
  target_compile_options(fuzz_targets PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzzer fuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
