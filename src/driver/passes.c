#include "driver/passes.h"

#include "codegen/passes.h"
#include "ingot.h"
#include "ir/verifier.h"
#include "kernel/passes.h"
#include "opt/passes.h"
#include "output/description.h"
#include "page/recording.h"
#include "tensor/passes.h"

#include <string.h>

enum { TENSOR = 1 << STAGE_TENSOR, SCALAR = 1 << STAGE_SCALAR, MACHINE = 1 << STAGE_MACHINE };
enum { NOT_GENERATED = 2 << STAGE_ALLOCATED };

#define FUNCTION_PASS(name, stages, function, summary)                                                                 \
    { name, summary, stages, function, NULL }
#define SCALAR_PASS(name, function, summary) FUNCTION_PASS(name, SCALAR | NOT_GENERATED, function, summary)
#define MODULE_PASS(name, function, summary)                                                                           \
    { name, summary, 0, NULL, function }

const Pass passes[] = {
    FUNCTION_PASS("surrogates", TENSOR, drop_surrogates, "Remove what only a gradient would use"),
    MODULE_PASS("hoist-tensors", hoist_tensors, "Move invariant tensors out of loops"),
    FUNCTION_PASS("channels-first", TENSOR, put_channels_first, "Cancel the transposes between convolutions"),
    FUNCTION_PASS("integer-products", TENSOR, use_integer_products, "Multiply quantized tensors as integers"),
    FUNCTION_PASS("simplify-graph", TENSOR, simplify_graph, "Compose views, and fold scales and pads into weights"),
    FUNCTION_PASS("forward-slices", TENSOR, forward_slices, "Read slices of a concat from its parts"),
    FUNCTION_PASS("one-hot", TENSOR, gather_one_hot_products, "Replace products of one-hot rows by gathers"),
    FUNCTION_PASS("bands", TENSOR, split_into_bands, "Run attention one band of rows at a time"),
    FUNCTION_PASS("widen", TENSOR, widen_narrow_products, "Find other lanes for products with few outputs"),
    FUNCTION_PASS("winograd", TENSOR, apply_winograd, "Trade multiplications in convolutions for larger weights"),
    FUNCTION_PASS("prepare", TENSOR, prepare_graph, "Rewrite pads, wide borders and 16-bit float arithmetic"),
    FUNCTION_PASS("number-tensors", TENSOR, number_values, "Merge equal tensors"),
    FUNCTION_PASS("dead-tensors", TENSOR, remove_dead_code, "Remove tensors that no output needs"),
    FUNCTION_PASS("layout", TENSOR, choose_layouts, "Decide where the elements of each tensor lie"),
    FUNCTION_PASS("fuse", TENSOR, fuse_ops, "Gather ops into groups that become one kernel each"),
    MODULE_PASS("plan-memory", plan_memory, "Place intermediate tensors in the context"),
    MODULE_PASS("generate-kernels", generate_kernels, "Turn groups into loops, and pack their weights"),
    MODULE_PASS("describe", add_description, "Add PREFIX_describe to a model"),
    MODULE_PASS("far-weights", join_far_weights, "Address over 1 GiB of weights from one symbol"),
    MODULE_PASS("inline", inline_calls, "Replace calls by their callees, within a budget"),
    MODULE_PASS("dead-symbols", remove_dead_symbols, "Remove functions and data that nothing exported reaches"),
    FUNCTION_PASS("split-aggregates", SCALAR, split_aggregates, "Replace structs by their scalars and vectors"),
    FUNCTION_PASS("expand-prelude", TENSOR | SCALAR, expand_prelude, "Replace exp and its kin by their definitions"),
    SCALAR_PASS("promote-slots", promote_slots, "Turn stack slots into values"),
    SCALAR_PASS("propagate-constants", propagate_constants, "Find block parameters that are constant"),
    FUNCTION_PASS("simplify", TENSOR | SCALAR, simplify, "Apply the generic rules and fold constants"),
    SCALAR_PASS("fuse-blocks", fuse_blocks, "Skip empty blocks and join consecutive ones"),
    FUNCTION_PASS("number-values", TENSOR | SCALAR | MACHINE, number_values, "Merge equal values"),
    SCALAR_PASS("forward-loads", forward_loads, "Reuse what was stored or loaded, and read constant data"),
    SCALAR_PASS("dead-stores", remove_dead_stores, "Remove stores that nothing reads"),
    SCALAR_PASS("promote-again", promote_slots, "Promote the slots whose offsets have become constant"),
    SCALAR_PASS("thread-jumps", thread_jumps, "Lead edges past branches whose outcome is known"),
    SCALAR_PASS("make-selects", make_selects, "Replace short branches by selects"),
    SCALAR_PASS("rotate-loops", rotate_loops, "Move the test of a loop to its bottom"),
    SCALAR_PASS("simplify-again", simplify, "Apply the generic rules to what has come together"),
    SCALAR_PASS("fuse-again", fuse_blocks, "Join the blocks that decided branches have left"),
    SCALAR_PASS("hoist", hoist_invariants, "Move invariant ops out of loops"),
    SCALAR_PASS("number-again", number_values, "Merge the values that have come together"),
    FUNCTION_PASS("dead-code", TENSOR | SCALAR | MACHINE, remove_dead_code, "Remove what no effect depends on"),
    FUNCTION_PASS("select", SCALAR, select_instructions, "Replace generic ops by the target's"),
    FUNCTION_PASS("allocate", MACHINE, allocate_registers, "Assign registers and lay out the frame"),
};
const size_t pass_count = COUNT_OF(passes);

size_t ingot_pass_count(void) { return pass_count; }
const char *ingot_pass_name(size_t index) { return index < pass_count ? passes[index].name : NULL; }
const char *ingot_pass_summary(size_t index) { return index < pass_count ? passes[index].summary : NULL; }

const Pass *find_pass(const char *name) {
    for (size_t i = 0; i < pass_count; i++)
        if (!strcmp(passes[i].name, name)) return &passes[i];
    return NULL;
}

static void verify_and_release(Function *function) {
    ArenaMark mark = arena_mark(function->module->scratch);
    verify_function(function);
    // In a checked build the allocator has done this itself.
    if (!INGOT_CHECKED && function->stage == STAGE_ALLOCATED) check_allocation(function);
    arena_release(function->module->scratch, mark);
}

void verify_module(Module *module) {
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->first) verify_and_release(module->functions.items[i]);
}

typedef struct Step {
    const Pass *pass;
    Module *module;
    Function *function; // null for a module pass
    bool verify;
} Step;

static void apply_and_verify(void *context) {
    const Step *step = context;
    bool verify = INGOT_CHECKED || step->verify;
    if (step->function) {
        step->pass->on_function(step->function);
        if (verify) verify_and_release(step->function);
    } else {
        step->pass->on_module(step->module);
        if (verify) verify_module(step->module);
    }
}

void announce_step(const Module *module, const char *name, const Function *function) {
    if (module->on_step) module->on_step(module->step_context, name, function ? function->symbol.name : NULL);
}

static void take_step(Step step) {
    announce_step(step.module, step.pass->name, step.function);
    Session *session = step.module->session;
    ArenaMark mark = arena_mark(&session->scratch);
    if (!session_attempt(session, apply_and_verify, &step)) {
        if (session->failure == FAILURE_INTERNAL)
            session->message = arena_format(&session->arena, "pass '%s': %s", step.pass->name, session->message);
        session_fail_again(session);
    }
    arena_release(&session->scratch, mark);
    if (step.module->recording) record_step(step.module->recording, step.pass->name, step.pass->summary, step.function);
}

static void run_function_passes(Function *function, const Pass *list, size_t count, bool verify) {
    for (size_t i = 0; function->first && i < count; i++)
        if (list[i].stages & 1U << function->stage && !(function->generated && list[i].stages & NOT_GENERATED))
            take_step((Step){&list[i], function->module, function, verify});
}

void run_passes(Module *module, const Pass *list, size_t count, bool verify) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && list[end].on_function;) end++;
        for (size_t i = 0; i < module->functions.count; i++)
            run_function_passes(module->functions.items[i], list + start, end - start, verify);
        if (end < count) take_step((Step){&list[end], module, NULL, verify});
    }
}

void run_passes_on_function(Function *function, bool verify) {
    const Module *module = function->module;
    size_t first_routine = module->functions.count;
    run_function_passes(function, passes, pass_count, verify);
    for (size_t i = first_routine; i < module->functions.count; i++)
        run_function_passes(module->functions.items[i], passes, pass_count, verify);
}
