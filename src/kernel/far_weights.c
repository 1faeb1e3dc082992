// Code reaches a symbol by a 32-bit distance. So weights that may not all start within that are joined into one last
// symbol, and each is found by adding an offset of full width to its address. An external weight may lie anywhere,
// since its address is loaded.
#include "kernel/passes.h"

#include "base/integer.h"
#include "ir/builder.h"

enum { NEAR_BYTES = 1 << 30, LEAST_EXTERNAL_BYTES = 4096 };

static bool is_own_weight(const Global *global) {
    return global->produce && global->symbol.linkage != LINKAGE_EXTERNAL;
}

typedef struct Joined {
    ARRAY(const Global *) parts;
    size_t *offsets; // by symbol id
} Joined;

static void produce_parts(const Global *global, uint8_t *destination) {
    const Joined *joined = global->recipe;
    size_t end = 0;
    for (size_t i = 0; i < joined->parts.count; i++) {
        const Global *part = joined->parts.items[i];
        while (end < joined->offsets[part->symbol.id]) destination[end++] = 0;
        global_write(part, destination + end);
        end += part->size;
    }
}

static void redirect_addresses(Function *function, const Joined *joined, Global *whole) {
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            const Symbol *symbol = value_is(value, OP_ADDRESS) ? value->attributes[0].symbol : NULL;
            if (!symbol || !symbol->global || !is_own_weight(symbol->global)) continue;
            Builder builder = {.block = block, .before = value, .origin = value->origin};
            Value *start = build_address(&builder, &whole->symbol);
            value_replace(value, build_offset(&builder, start, (int64_t)joined->offsets[symbol->id]));
            value_remove(value);
        }
    }
}

void join_far_weights(Module *module) {
    Joined *joined = NEW(module->arena, Joined);
    joined->offsets = NEW_ARRAY(module->arena, size_t, module->symbol_count);
    int64_t size = 0, alignment = 1;
    for (size_t i = 0; i < module->globals.count; i++) {
        Global *global = module->globals.items[i];
        if (module->external_weights && global->produce && global->size >= LEAST_EXTERNAL_BYTES)
            global->symbol.linkage = LINKAGE_EXTERNAL;
        if (!is_own_weight(global)) continue;
        ARRAY_PUSH(module->arena, &joined->parts, global);
        alignment = larger(alignment, (int64_t)global->alignment);
        size = round_up(size, (int64_t)global->alignment);
        joined->offsets[global->symbol.id] = (size_t)size;
        size += (int64_t)global->size;
    }
    if (size <= NEAR_BYTES) return;
    if ((uint64_t)size > SIZE_MAX / 2) session_fail_out_of_memory(module->session);
    Global *whole =
        module_add_global(module, module_fresh_name(module, "weights"), LINKAGE_LOCAL, (size_t)size, (size_t)alignment);
    whole->produce = produce_parts;
    whole->recipe = joined;
    for (size_t i = 0; i < module->functions.count; i++) redirect_addresses(module->functions.items[i], joined, whole);
}
