#include "driver/coverage.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Coverage {
    const char *path;
    FiredRules fired;
} Coverage;

static void append_names(void *resource) {
    const Coverage *coverage = resource;
    FILE *stream = coverage->fired.rules.count ? fopen(coverage->path, "a") : NULL;
    if (!stream) return;
    // Tests run side by side, and a line that is written at once stays whole.
    (void)setvbuf(stream, NULL, _IOLBF, BUFSIZ);
    for (size_t i = 0; i < coverage->fired.rules.count; i++)
        (void)fprintf(stream, "%s\n", coverage->fired.rules.items[i]->name);
    (void)fclose(stream);
}

void cover_rules(Module *module) {
    const char *path = INGOT_CHECKED ? getenv("INGOT_FIRED_RULES") : NULL;
    if (!path) return;
    Coverage *coverage = session_defer(module->session, sizeof *coverage, append_names);
    *coverage = (Coverage){path, {.seen = {.arena = module->arena}}};
    module->fired = &coverage->fired;
}
