#include "depfile.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef struct Dependency {
    const char *path;
    struct Dependency *next;
} Dependency;

static struct {
    const char *path, *target; // null unless a rule is wanted
    Dependency *first, **end;
} rule;

// A model names its own side files, so no name may add to the rule.
static void check_path(const char *path) {
    if (strpbrk(path, "\n\r\t"))
        refuse("%s: a rule cannot name the file '%s'\nRename it, without a tab or a line break.", rule.path,
               shown(path));
}

void depfile_start(const char *path, const char *target) {
    rule.path = path;
    rule.target = target;
    rule.end = &rule.first;
    check_path(target);
}

// The path becomes absolute, since CMake and Ninja need not read the rule from where the command ran.
void depfile_add(void *context, const char *path) {
    (void)context;
    if (!rule.path) return;
    char folder[PATH_MAX];
    Dependency *added = allocate(1, sizeof *added);
    added->path = *path != '/' && getcwd(folder, sizeof folder) ? format("%s/%s", folder, path) : format("%s", path);
    check_path(added->path);
    *rule.end = added;
    rule.end = &added->next;
}

static void write_path(FILE *stream, const char *path) {
    for (; *path; path++) {
        if (strchr(" #:", *path)) fputc('\\', stream);
        if (*path == '$') fputc('$', stream);
        fputc(*path, stream);
    }
}

// As with `cc -MP`, each file also has a rule of its own, so that Make goes on when one is gone.
void depfile_write(void) {
    if (!rule.path) return;
    Output output = output_open(rule.path);
    write_path(output.stream, rule.target);
    fputc(':', output.stream);
    for (const Dependency *each = rule.first; each; each = each->next) {
        fputs(" \\\n  ", output.stream);
        write_path(output.stream, each->path);
    }
    fputc('\n', output.stream);
    for (const Dependency *each = rule.first; each; each = each->next) {
        write_path(output.stream, each->path);
        fputs(":\n", output.stream);
    }
    output_close(&output);
}
