#include "assembler.h"

#include "output/elf.h"
#include "output/listing.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static void write_bytes(void *file, const void *bytes, size_t size) {
    assert_int_equal(fwrite(bytes, 1, size, file), size);
}

static void write_file(const Image *image, void (*write)(const Image *, Sink), const char *folder, const char *name) {
    FILE *file = fopen(arena_format(image->module->arena, "%s/%s", folder, name), "wb");
    assert_non_null(file);
    write(image, (Sink){write_bytes, file});
    assert_int_equal(fclose(file), 0);
}

void assemble_listing(const Image *image, const Toolchain *toolchain, const char *script) {
    char folder[] = "assembly.XXXXXX";
    assert_non_null(mkdtemp(folder));
    write_file(image, write_elf, folder, "ours.o");
    write_file(image, write_listing, folder, "listing.s");
    const char *command = arena_format(
        image->module->arena,
        "(cd %s && tools=%s && ${tools}as %s --fatal-warnings listing.s -o theirs.o || exit\n%s) && rm -r %s", folder,
        toolchain->prefix, toolchain->assembler_flag, script, folder);
    // NOLINTNEXTLINE(cert-env33-c): the command is all the test's own
    if (system(command)) fail_msg("%s %s: see %s", toolchain->target->name, toolchain->level->name, folder);
}
