#include "runner.h"

#include "output/loader.h"
#include "target/targets.h"

typedef struct Machine {
    Session *session;
    const Target *target;
    const CpuLevel *level;
} Machine;

static void require_host(void *context) {
    const Machine *machine = context;
    target_require_host(machine->session, machine->target, machine->level);
}

static bool is_host(Machine *machine) { return session_attempt(machine->session, require_host, machine); }

static void run_in_process(const Image *image, const Call *calls, size_t count) {
    const LoadedImage *loaded = load_image(image, NULL, NULL);
    for (const Call *call = calls; call < calls + count; call++)
        ((void (*)(void *))loaded_function(loaded, &call->function->symbol))(call->bytes);
}

static const struct {
    bool (*serves)(Machine *machine);
    Runner *run;
} runners[] = {{is_host, run_in_process}};

Runner *runner_find(Session *session, const Target *target, const CpuLevel *level) {
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (runners[i].serves(&(Machine){session, target, level})) return runners[i].run;
    return NULL;
}
