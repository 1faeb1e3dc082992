// Gives a listing to GNU as, which is told to know no more than the instructions of one level.
#ifndef INGOT_TESTS_ASSEMBLER_H
#define INGOT_TESTS_ASSEMBLER_H

#include "runner.h"

#include "codegen/image.h"

// Then runs a shell script, which finds `ours.o`, `listing.s` and `theirs.o` in its folder and the prefix of the GNU
// tools in `$tools`. If either fails, so does the test, and the folder stays.
void assemble_listing(const Image *image, const Toolchain *toolchain, const char *script);

#endif
