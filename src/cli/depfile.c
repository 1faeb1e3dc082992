#include "depfile.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef struct Dependency {
    const char *path;
    struct Dependency *next;
} Dependency;

static Dependency *first, **end = &first;

// The path becomes absolute, since CMake and Ninja need not read the rule from where the command ran.
void depfile_add(void *context, const char *path) {
    (void)context;
    char folder[PATH_MAX];
    *end = allocate(1, sizeof(Dependency));
    (*end)->path = *path != '/' && getcwd(folder, sizeof folder) ? format("%s/%s", folder, path) : format("%s", path);
    end = &(*end)->next;
}

static void write_path(FILE *stream, const char *path) {
    for (; *path; path++) {
        if (strchr(" #:", *path)) fputc('\\', stream);
        if (*path == '$') fputc('$', stream);
        fputc(*path, stream);
    }
}

// A model names its own side files, so no name may add to the rule.
static void check_path(const char *depfile, const char *path) {
    if (strpbrk(path, "\n\r\t"))
        refuse("%s: a rule cannot name the file '%s'\nRename it, without a tab or a line break.", depfile, shown(path));
}

// As with `cc -MP`, each file also has a rule of its own, so that Make goes on when one is gone.
void depfile_write(const char *path, const char *target) {
    check_path(path, target);
    for (const Dependency *each = first; each; each = each->next) check_path(path, each->path);
    Output output = output_open(path);
    write_path(output.stream, target);
    fputc(':', output.stream);
    for (const Dependency *each = first; each; each = each->next) {
        fputs(" \\\n  ", output.stream);
        write_path(output.stream, each->path);
    }
    fputc('\n', output.stream);
    for (const Dependency *each = first; each; each = each->next) {
        write_path(output.stream, each->path);
        fputs(":\n", output.stream);
    }
    output_close(&output);
}
