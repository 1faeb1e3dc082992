// Gathers the code of all functions, places the globals, bounds the stacks, and resolves the calls within the text.
#include "base/integer.h"
#include "codegen/assembly.h"
#include "codegen/emit.h"
#include "codegen/machine.h"
#include "codegen/passes.h"

#include <inttypes.h>

static void add_symbol(Image *image, PlacedSymbol placed) {
    image->symbol_indices[placed.symbol->id] = (uint32_t)image->symbols.count;
    ARRAY_PUSH(image->module->arena, &image->symbols, placed);
}

static void place_function(Image *image, Emitter *emitter, const Function *function, bool with_listing) {
    PlacedSymbol placed = {.symbol = &function->symbol, .section = SECTION_UNDEFINED, .stack_bound = SIZE_MAX};
    if (function->first) {
        if (function->stage != STAGE_ALLOCATED)
            session_fail(emitter->module->session, "code is emitted only after registers are allocated");
        Buffer listing = {.arena = emitter->module->arena};
        emitter->listing = with_listing ? &listing : NULL;
        emit_function(emitter, function);
        placed.section = SECTION_TEXT;
        placed.offset = assemble_function(emitter);
        emitter->listing = NULL;
        placed.size = emitter->assembly->text.size - placed.offset;
        placed.listing = with_listing ? buffer_string(&listing) : NULL;
    }
    add_symbol(image, placed);
}

static void require_addressable(const Image *image) {
    uint64_t size = 0;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) size += image->sections[kind].size;
    if (has_narrow_pointers(image->module) && size > INT32_MAX)
        session_fail(image->module->session,
                     "the code and its data would take %" PRIu64 " bytes, and a 32-bit target allows less than 2 GB\n"
                     "Use fewer or narrower weights, or a 64-bit target.",
                     size);
}

static void place_global(Image *image, const Global *global) {
    PlacedSymbol placed = {.symbol = &global->symbol, .section = SECTION_UNDEFINED};
    if (global->symbol.linkage != LINKAGE_EXTERNAL) {
        bool has_contents = global->bytes || global->produce;
        placed.section = global->writable ? (has_contents ? SECTION_DATA : SECTION_ZERO)
                                          : (global->addresses.count ? SECTION_RELOCATED : SECTION_READ_ONLY);
        Section *section = &image->sections[placed.section];
        size_t alignment = global->alignment ? global->alignment : 1;
        size_t least = (size_t)image->target->instructions->data_alignment;
        if (alignment < least) alignment = least;
        if (alignment > section->alignment) section->alignment = alignment;
        placed.offset = (section->size + alignment - 1) / alignment * alignment;
        placed.size = global->size;
        if (placed.offset < section->size || __builtin_add_overflow(placed.offset, placed.size, &section->size))
            session_fail_out_of_memory(image->module->session);
    }
    for (size_t i = 0; i < global->addresses.count; i++) {
        const DataAddress *address = &global->addresses.items[i];
        ARRAY_PUSH(image->module->arena, &image->relocations,
                   (Relocation){placed.offset + address->offset, image->target->instructions->pointer_relocation,
                                address->symbol, address->addend, placed.section});
    }
    add_symbol(image, placed);
}

typedef struct CallGraphNode {
    ARRAY(uint32_t) callers; // one for each call
    size_t unbounded_calls;
    size_t deepest_callee;
} CallGraphNode;

// A function's bound is known once those of all its callees are; one that never gets there keeps SIZE_MAX.
static void bound_stacks(Image *image) {
    const Module *module = image->module;
    CallGraphNode *nodes = NEW_ARRAY(module->scratch, CallGraphNode, module->functions.count);
    ARRAY(uint32_t) ready = {0};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        if (!function->first) continue;
        for (const Block *block = function->first; block && function->machine->frame.makes_calls; block = block->next) {
            EACH_VALUE (value, block) {
                nodes[i].unbounded_calls += value_is(value, OP_CALL_INDIRECT) && !function->hands_out_tasks;
                if (!value_is(value, OP_CALL)) continue;
                CallGraphNode *callee = &nodes[image->symbol_indices[value->attributes[CALL_CALLEE].symbol->id]];
                ARRAY_PUSH(module->scratch, &callee->callers, i);
                nodes[i].unbounded_calls++;
            }
        }
        if (!nodes[i].unbounded_calls) ARRAY_PUSH(module->scratch, &ready, i);
    }
    while (ready.count) {
        uint32_t index = ARRAY_POP(&ready);
        size_t bound = nodes[index].deepest_callee + (size_t)module->functions.items[index]->machine->frame.size;
        image->symbols.items[index].stack_bound = bound + (size_t)image->target->instructions->scratch_bytes;
        for (size_t i = 0; i < nodes[index].callers.count; i++) {
            uint32_t caller = nodes[index].callers.items[i];
            if (bound > nodes[caller].deepest_callee) nodes[caller].deepest_callee = bound;
            if (!--nodes[caller].unbounded_calls) ARRAY_PUSH(module->scratch, &ready, caller);
        }
    }
}

// Resolves the references that stay within the text, and leaves the others to the linker or loader.
static void link_text(Image *image, Assembly *assembly) {
    for (size_t i = 0; i < assembly->relocations.count; i++) {
        Relocation relocation = assembly->relocations.items[i];
        const RelocationKind *kind = &image->target->instructions->relocations[relocation.kind];
        const PlacedSymbol *placed = image_symbol(image, relocation.symbol);
        if (!kind->relative || placed->section != SECTION_TEXT)
            ARRAY_PUSH(image->module->arena, &image->relocations, relocation);
        else if (!kind->apply(assembly->text.bytes + relocation.offset, relocation.offset,
                              placed->offset + (uint64_t)relocation.addend))
            session_fail(image->module->session, "the code is too large for its calls to reach\nSplit the program.");
    }
}

// A traced image borrows the symbol of the image before it, so that both say the same and the module gains nothing.
static Global *add_own_global(Module *module, Global **latest, const char *stem, size_t alignment, bool traces) {
    if (traces && *latest) return arena_copy(module->arena, *latest, 1, sizeof(Global));
    return *latest = module_add_global(module, module_fresh_name(module, stem), LINKAGE_LOCAL, 0, alignment);
}

static Image *emit(Module *module, bool with_listing, bool traces) {
    const InstructionSet *instructions = module->target->instructions;
    size_t global_count = module->globals.count;
    Global *pool = add_own_global(module, &module->constant_pool, "constants", 1, traces);
    Global *tables = add_own_global(module, &module->jump_tables, "jump_tables", sizeof(int32_t), traces);
    Assembly assembly = {.text = {.arena = module->arena},
                         .tables = {.arena = module->arena},
                         .table_listing = {.arena = module->arena},
                         .constants = {.arena = module->arena},
                         .constant_alignment = 1,
                         .constant_offsets = {.arena = module->scratch}};
    Emitter emitter = {.module = module,
                       .code = {.arena = module->scratch},
                       .traces = traces,
                       .pool = &pool->symbol,
                       .tables = &tables->symbol,
                       .assembly = &assembly};
    Image *image = NEW(module->arena, Image);
    image->module = module;
    image->target = module->target;
    image->symbol_indices = NEW_ARRAY(module->arena, uint32_t, module->symbol_count);
    for (int i = 0; i < SECTION_COUNT; i++) image->sections[i].alignment = 1;

    for (size_t i = 0; i < module->functions.count; i++)
        place_function(image, &emitter, module->functions.items[i], with_listing);
    image->text = assembly.text.bytes;
    image->sections[SECTION_TEXT] =
        (Section){assembly.text.size, (size_t)larger(instructions->function_alignment, instructions->loop_alignment)};

    // The pool goes before the weights, to be near the code. It belongs to this image and not to the module.
    pool->bytes = assembly.constants.bytes;
    pool->size = assembly.constants.size;
    pool->alignment = assembly.constant_alignment;
    module->globals.count = global_count;
    if (pool->size) place_global(image, pool);
    tables->bytes = assembly.tables.bytes;
    tables->size = assembly.tables.size;
    if (tables->size) place_global(image, tables);
    if (tables->size && with_listing) ARRAY_LAST(&image->symbols).listing = buffer_string(&assembly.table_listing);
    for (size_t i = 0; i < global_count; i++) place_global(image, module->globals.items[i]);
    require_addressable(image);
    bound_stacks(image);
    link_text(image, &assembly);
    return image;
}

Image *emit_module(Module *module, bool with_listing) { return emit(module, with_listing, false); }

Image *emit_traced_module(Module *module) { return emit(module, true, true); }
