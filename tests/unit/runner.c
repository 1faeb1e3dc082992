#include "runner.h"

#include "base/integer.h"
#include "codegen/passes.h"
#include "driver/server.h"
#include "output/loader.h"
#include "support.h"
#include "target/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_TOOLCHAINS = 32 };

static Toolchain toolchains[MAX_TOOLCHAINS];
static size_t toolchain_count;

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && !strcmp(value, "1");
}

bool wants_every_case(void) { return is_set("INGOT_FULL"); }

static bool is_picked(const Toolchain *toolchain) {
    const char *wanted = getenv("INGOT_TARGET");
    char name[2 * TOOL_NAME_BYTES];
    snprintf(name, sizeof name, "%s:%s", toolchain->target->name, toolchain->level->name);
    return !wanted || !*wanted || !strcmp(wanted, name) || !strcmp(wanted, toolchain->target->name);
}

// Adds the target's rows, the last one first.
static void read_toolchains(const Target *target) {
    const InstructionSet *set = target->instructions;
    Toolchain *first = toolchains + toolchain_count, row = {.target = target};
    FILE *table = fopen(TOOLCHAIN_TABLE, "r");
    assert_non_null(table);
    char line[512], name[TOOL_NAME_BYTES], level[TOOL_NAME_BYTES];
    size_t count = 0;
    while (fgets(line, sizeof line, table)) {
        int fields = sscanf(line, "%159s %159s %159s %159s %159s %*s %159s", name, level, row.prefix, row.emulator,
                            row.cpu, row.assembler_flag);
        if (fields != 6 || strcmp(name, target->name) != 0) continue;
        for (row.level = set->levels; row.level < set->levels + set->level_count; row.level++) {
            if (strcmp(row.level->name, level) != 0) continue;
            row.emulated = is_set("INGOT_EMULATE") || !target_runs_here(target, row.level);
            row.runs = !row.emulated || !row.level->lacks_emulator;
            assert_true(++toolchain_count <= MAX_TOOLCHAINS);
            memmove(first + 1, first, count++ * sizeof row);
            *first = row;
        }
    }
    fclose(table);
    if (count != set->level_count) fail_msg("%s needs one row for each level of %s", TOOLCHAIN_TABLE, target->name);
    const Toolchain *richest = first;
    while (!richest->runs) richest++;
    for (size_t i = 0; i < count; i++) first[i].richest = richest;
}

const Toolchain *toolchain_after(const Toolchain *toolchain, bool must_run) {
    for (size_t i = 0, known = toolchain_count; !known && target_at(i); i++) read_toolchains(target_at(i));
    for (const Toolchain *next = toolchain ? toolchain + 1 : toolchains; next < toolchains + toolchain_count; next++)
        if (is_picked(next) && (next->runs || !must_run)) return next;
    if (!toolchain) fail_msg("INGOT_TARGET names no level of this build that can run here");
    return NULL;
}

const Toolchain *first_toolchain(void) { return toolchain_after(NULL, true); }

Module *toolchain_module(const Toolchain *toolchain, Session *session) {
    Module *module = module_create(session);
    target_configure(module, toolchain->target, toolchain->level);
    return module;
}

void swap_for_target(const Module *module, const Type *type, void *bytes) {
    if (module->traits.big_endian != HOST_IS_BIG_ENDIAN)
        swap_byte_order(bytes, (size_t)type->lanes, element_bytes(type->element));
}

static FILE *open_in(Module *module, const char *folder, const char *name, const char *mode) {
    FILE *file = fopen(arena_format(module->arena, "%s/%s", folder, name), mode);
    assert_non_null(file);
    return file;
}

static void write_requests(FILE *file, const Server *server, const Call *calls, size_t count) {
    for (const Call *call = calls; call < calls + count; call++) {
        uint8_t header[REQUEST_HEADER_BYTES];
        write_request_header(server, header, call->function, (uint64_t[REQUEST_ARGUMENTS]){server->room}, call->size);
        assert_true(fwrite(header, sizeof header, 1, file) && fwrite(call->bytes, call->size, 1, file));
    }
    assert_int_equal(fclose(file), 0);
}

// Returns how many calls were answered.
static size_t read_answers(FILE *file, const Call *calls, size_t count) {
    uint8_t header[REQUEST_HEADER_BYTES];
    size_t done = 0;
    while (done < count && fread(header, sizeof header, 1, file) && fread(calls[done].bytes, calls[done].size, 1, file))
        done++;
    fclose(file);
    return done;
}

static void run_emulated(const Toolchain *toolchain, Module *module, const Call *calls, size_t count) {
    size_t room = 0;
    for (size_t i = 0; i < count; i++) room = calls[i].size > room ? calls[i].size : room;
    Server server = server_create(module, room, true);
    char folder[] = "emulation.XXXXXX";
    assert_non_null(mkdtemp(folder));
    FILE *program = open_in(module, folder, "program", "wb");
    assert_true(fwrite(server.executable.bytes, server.executable.size, 1, program));
    assert_false(fchmod(fileno(program), S_IRWXU) || fclose(program));
    write_requests(open_in(module, folder, "requests", "wb"), &server, calls, count);

    const char *command = arena_format(module->arena, "cd %s && ulimit -c 0 && ulimit -t 60 && %s -cpu %s %s", folder,
                                       toolchain->emulator, toolchain->cpu, "./program <requests >answers");
    int status = system(command); // NOLINT(cert-env33-c): the command is all the test's own
    size_t done = read_answers(open_in(module, folder, "answers", "rb"), calls, count);
    // The folder stays if there is a failure to look at.
    if (status || done < count)
        session_fail(module->session, "`%s` stopped after %zu of %zu calls, in @%s", command, done, count,
                     calls[done < count ? done : 0].function->symbol.name);
    const char *const names[] = {"program", "requests", "answers", ""};
    for (size_t i = 0; i < COUNT_OF(names); i++) remove(arena_format(module->arena, "%s/%s", folder, names[i]));
}

void run_calls(const Toolchain *toolchain, Module *module, const Call *calls, size_t count) {
    if (!count) return;
    if (toolchain->emulated) {
        run_emulated(toolchain, module, calls, count);
        return;
    }
    const LoadedImage *loaded = load_image(emit_module(module, false), NULL, NULL);
    for (const Call *call = calls; call < calls + count; call++)
        ((void (*)(void *))loaded_function(loaded, &call->function->symbol))(call->bytes);
}
