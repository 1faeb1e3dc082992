// The API's view of the IR between passes.
#include "codegen/passes.h"
#include "driver/compilation.h"
#include "driver/error.h"
#include "driver/passes.h"
#include "driver/text.h"
#include "ir/printer.h"
#include "tensor/schedule.h"

typedef struct Inspection {
    const char *const *names; // of the passes to run; null for the start of the table
    size_t count;
    char **text;
} Inspection;

static void print_program(Buffer *text, const Module *module, bool omit_weights) {
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->stage == STAGE_ALLOCATED) print_allocation(text, module->functions.items[i]);
    if (!text->size) (omit_weights ? print_module_without_weights : print_module)(text, module);
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->schedule) schedule_print(text, module->functions.items[i]->schedule);
}

static void inspect(Compilation *compilation) {
    const Inspection *inspection = compilation->request;
    Module *module = compilation_import(compilation, NULL, NULL);
    Pass *list = NEW_ARRAY(module->arena, Pass, inspection->count);
    for (size_t i = 0; i < inspection->count; i++)
        list[i] = inspection->names ? *find_pass(inspection->names[i]) : passes[i];
    run_passes(module, list, inspection->count, compilation->options->verify);

    Buffer text = {.arena = module->arena};
    print_program(&text, module, compilation->options->omit_weights);
    *inspection->text = lasting_text(module->session, buffer_string(&text));
}

static ingot_error *unknown_pass(const char *name) {
    return error_create(INGOT_ERROR_USAGE, "unknown pass '%s'\n`ingot opt --help` lists the passes.", name);
}

ingot_error *ingot_ir_after(const ingot_model *model, const ingot_options *options, const char *const *names,
                            size_t count, char **text) {
    *text = NULL;
    for (size_t i = 0; i < count; i++)
        if (!find_pass(names[i])) return unknown_pass(names[i]);
    return compilation_run((Compilation){model, options, inspect, .request = &(Inspection){names, count, text}});
}

ingot_error *ingot_ir_until(const ingot_model *model, const ingot_options *options, const char *name, char **text) {
    *text = NULL;
    const Pass *last = find_pass(name);
    if (!last) return unknown_pass(name);
    Inspection inspection = {NULL, (size_t)(last - passes) + 1, text};
    return compilation_run((Compilation){model, options, inspect, .request = &inspection});
}
