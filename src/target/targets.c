#include "target/targets.h"

#include "target/386/386.h"
#include "target/amd64/amd64.h"
#include "target/arm64/arm64.h"
#include "target/ppc64le/ppc64le.h"
#include "target/riscv64/riscv64.h"
#include "target/s390x/s390x.h"

#include <string.h>

typedef struct Architecture {
    const Target *target;
    const char *aliases;             // words
    uint64_t (*host_features)(void); // null if it is never the host
} Architecture;

static const Architecture architectures[] = {
    {&amd64_target, "x86_64 x86-64 x64", amd64_host_features},
    {&i386_target, "i386 i486 i586 i686 x86", NULL},
    {&arm64_target, "aarch64", arm64_host_features},
    {&ppc64le_target, "powerpc64le ppc64el", ppc64le_host_features},
    {&s390x_target, "systemz", s390x_host_features},
    {&riscv64_target, "riscv64gc", riscv64_host_features},
};

#if defined(__x86_64__) && defined(__ELF__) && !defined(__ILP32__)
static const Target *const host = &amd64_target;
#elif defined(__s390x__) && defined(__ELF__)
static const Target *const host = &s390x_target;
#elif defined(__AARCH64EL__) && defined(__ELF__) && !defined(__ILP32__)
static const Target *const host = &arm64_target;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__) && defined(__ELF__)
static const Target *const host = &ppc64le_target;
#elif defined(__riscv) && defined(__LP64__) && defined(__riscv_float_abi_double) && defined(__ELF__)
static const Target *const host = &riscv64_target;
#else
static const Target *const host = NULL;
#endif

// If `name` starts with one of the words, and ends there or goes on with a dash, the longest such word's length.
static size_t leading_word(const char *name, const char *words) {
    size_t longest = 0;
    for (size_t length; (length = strcspn(words, " ")) != 0; words += length + (words[length] == ' '))
        if (length > longest && !strncmp(name, words, length) && (!name[length] || name[length] == '-'))
            longest = length;
    return longest;
}

static const char *target_names(Session *session) {
    Buffer text = {.arena = &session->scratch};
    for (size_t i = 0; target_at(i); i++) buffer_print(&text, "%s%s", i ? ", " : "", target_at(i)->name);
    return buffer_string(&text);
}

static const char *level_names(Session *session, const Target *target) {
    Buffer text = {.arena = &session->scratch};
    for (size_t i = 0; i < target->instructions->level_count; i++)
        buffer_print(&text, "%s, ", target->instructions->levels[i].name);
    buffer_append_string(&text, "native");
    return buffer_string(&text);
}

// The parts of a triple after its architecture must all be known to mean ELF and the Linux ABI.
static void check_system(Session *session, const char *triple, const char *rest, const Target *target) {
    while (*rest) {
        size_t length = leading_word(++rest, "pc unknown none redhat suse alpine linux gnu musl elf");
        if (!length)
            session_fail(session,
                         "the target '%s' is not supported: Ingot writes ELF objects for the Linux ABI, and none for "
                         "Windows, Apple or other systems\nFor Linux, use --target %s.",
                         triple, target->name);
        rest += length;
    }
}

const Target *target_at(size_t index) { return index < COUNT_OF(architectures) ? architectures[index].target : NULL; }

const Target *target_find(Session *session, const char *name) {
    if (!name && host) return host;
    if (!name)
        session_fail(session,
                     "Ingot has no code generator for this machine\nUse --interpret, or build with --target %s.",
                     target_names(session));
    for (const Architecture *each = architectures; each < architectures + COUNT_OF(architectures); each++) {
        size_t length = leading_word(name, each->target->name);
        if (!length) length = leading_word(name, each->aliases);
        if (!length) continue;
        check_system(session, name, name + length, each->target);
        return each->target;
    }
    session_fail(session, "unknown target '%s'\nThe targets are: %s.", name, target_names(session));
}

static const Architecture *architecture_of(const Target *target) {
    const Architecture *architecture = architectures;
    while (architecture->target != target) architecture++;
    return architecture;
}

static bool host_runs(const Target *target, const CpuLevel *level) {
    return !(level->traits.features & ~architecture_of(target)->host_features());
}

bool target_is_host(const Target *target) { return target == host; }

bool target_runs_here(const Target *target, const CpuLevel *level) {
    return target == host && host_runs(target, level);
}

// The level with the most features.
static const CpuLevel *native_level(Session *session, const Target *target) {
    if (target != host)
        session_fail(session, "--cpu native means this machine, which is not %s\nName a level, such as --cpu %s.",
                     target->name, target->instructions->levels[0].name);
    const CpuLevel *best = NULL;
    for (size_t i = 0; i < target->instructions->level_count; i++) {
        const CpuLevel *level = &target->instructions->levels[i];
        if (host_runs(target, level) && (!best || level->traits.features & ~best->traits.features)) best = level;
    }
    if (best) return best;
    session_fail(session,
                 "this CPU runs none of the levels of %s that Ingot has\n"
                 "Use --interpret, or build for another machine with --cpu %s.",
                 target->name, target->instructions->levels[0].name);
}

const CpuLevel *target_find_level(Session *session, const Target *target, const char *name) {
    const InstructionSet *set = target->instructions;
    if (!name) return &set->levels[0];
    if (!strcmp(name, "native")) return native_level(session, target);
    for (size_t i = 0; i < set->level_count; i++)
        if (!strcmp(name, set->levels[i].name)) return &set->levels[i];
    session_fail(session, "unknown CPU level '%s' for %s\nThe levels are: %s.", name, target->name,
                 level_names(session, target));
}

void target_require_host(Session *session, const Target *target, const CpuLevel *level) {
    if (target != host)
        session_fail(session,
                     "this machine cannot run code for %s\nUse --interpret, or `ingot build` for that machine.",
                     target->name);
    if (!host_runs(target, level))
        session_fail(session, "this CPU lacks instructions of %s level %s\nUse --cpu native or --interpret.",
                     target->name, level->name);
}
