// Compiling to files. Each is written under a temporary name, and none gets its real name until all are whole.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for renameat2
#include "codegen/passes.h"
#include "driver/compilation.h"
#include "driver/error.h"
#include "driver/interrupts.h"
#include "driver/page.h"
#include "driver/passes.h"
#include "output/c_names.h"
#include "output/elf.h"
#include "output/header.h"
#include "output/listing.h"
#include "output/shared_object.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A file system takes large aligned writes in large pages, several times as fast as it takes small ones.
enum { WRITE_BYTES = 256 * 1024 };

typedef struct OutputFile {
    Session *session;
    const Interrupts *interrupts;
    const char *path;
    const char *temporary; // null unless that file exists
    FILE *stream;
    size_t unchecked; // bytes since the last look for an interrupt
} OutputFile;

static _Noreturn void fail_to_write(const OutputFile *file, int cause) {
    if (cause == ENOMEM) session_fail_out_of_memory(file->session);
    session_fail(file->session, "cannot write %s: %s\nCheck that its folder exists, is writable and has room.",
                 file->path, strerror(cause));
}

static void discard_file(void *resource) {
    const OutputFile *file = resource;
    if (file->stream) fclose(file->stream);
    if (file->temporary) remove(file->temporary);
}

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static OutputFile *create_file(Session *session, const Interrupts *interrupts, const char *path) {
    OutputFile *file = session_defer(session, sizeof *file, discard_file);
    *file = (OutputFile){.session = session, .interrupts = interrupts, .path = path};
    // A folder in the way would otherwise be noticed only after another file had been renamed.
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode)) fail_to_write(file, EISDIR);
    for (unsigned number = 0; !file->stream; number++) {
        const char *name =
            arena_format(&session->arena, "%.*s.ingot-%u.tmp", (int)(file_name(path) - path), path, number);
        file->stream = fopen(name, "wbxe");
        if (file->stream)
            file->temporary = name;
        else if (errno != EEXIST)
            fail_to_write(file, errno);
    }
    setvbuf(file->stream, arena_allocate_uninitialized(&session->arena, WRITE_BYTES, 1), _IOFBF, WRITE_BYTES);
    return file;
}

static void append_to_file(void *context, const void *bytes, size_t size) {
    OutputFile *file = context;
    if (fwrite(bytes, 1, size, file->stream) != size) fail_to_write(file, errno);
    if ((file->unchecked += size) < WRITE_BYTES) return;
    file->unchecked = 0;
    interrupts_check(file->interrupts);
}

static bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && !strcmp(dot, suffix);
}

static OutputFile *write_file(const char *path, const Image *image, const Interrupts *interrupts) {
    OutputFile *file = create_file(image->module->session, interrupts, path);
    Sink sink = {append_to_file, file};
    if (has_suffix(path, ".so"))
        write_shared_object(image, file_name(path), sink);
    else
        (has_suffix(path, ".o") ? write_elf : has_suffix(path, ".s") ? write_listing : write_header)(image, sink);
    int failed = fclose(file->stream);
    file->stream = NULL;
    if (failed) fail_to_write(file, errno);
    interrupts_check(interrupts);
    return file;
}

// Renaming over a file makes some file systems start writing to disk, which takes as long as a small compilation.
// Exchanging the two is as atomic, and does not.
static bool exchange_with_old_file(const OutputFile *file) {
#ifdef RENAME_EXCHANGE
    struct stat old;
    return !lstat(file->path, &old) && S_ISREG(old.st_mode) &&
           !renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path, RENAME_EXCHANGE);
#else
    return false;
#endif
}

static void publish_file(OutputFile *file) {
    if (exchange_with_old_file(file))
        unlink(file->temporary);
    else if (rename(file->temporary, file->path))
        fail_to_write(file, errno);
    file->temporary = NULL;
}

static void build_files(Compilation *compilation) {
    const char *path = *(const char **)compilation->request;
    Arena *arena = &compilation->session->arena;
    const char *stem = arena_string(arena, path, (size_t)(strrchr(path, '.') - path));
    Module *module = compilation_import(compilation, NULL, c_prefix_from(arena, file_name(stem)));
    compilation_lower(compilation, module);

    bool listing = has_suffix(path, ".s");
    announce_step(module, "emit", NULL);
    const Image *image = emit_module(module, listing);
    if (image->sections[SECTION_READ_ONLY].size > INT32_MAX)
        session_fail(module->session, "its weights take 2 GiB or more, which is too much to link\n"
                                      "Quantize the model, or compile it in memory with `ingot run` or the C API.");
    fill_page(compilation->options->page, module);
    announce_step(module, "write", NULL);
    const Interrupts *interrupts = interrupts_hold(module->session);
    OutputFile *code = write_file(path, image, interrupts);
    if (!listing) publish_file(write_file(arena_format(arena, "%s.h", stem), image, interrupts));
    publish_file(code);
}

ingot_error *ingot_build(const ingot_model *model, const ingot_options *options, const char *path) {
    if (!has_suffix(path, ".o") && !has_suffix(path, ".so") && !has_suffix(path, ".s"))
        return error_create(INGOT_ERROR_USAGE,
                            "%s: Ingot does not write this kind of file\n"
                            "End the name in .o for an object, in .so for a shared object, or in .s for assembly.",
                            path);
    return compilation_run((Compilation){model, options, build_files, .request = &path});
}
