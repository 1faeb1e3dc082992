// After each step, a function is printed with numbers that its values keep for life. Most of its lines are then as they
// were, so each distinct line is stored once and a text is a list of positions. A text equal to the last is dropped.
#include "page/recording.h"

#include "codegen/passes.h"
#include "ir/printer.h"
#include "ir/remark.h"
#include "output/description.h"
#include "page/graph.h"
#include "tensor/schedule.h"

#include <stdlib.h>
#include <string.h>

void start_item(Buffer *json) {
    if (json->size && json->bytes[json->size - 1] != '[') buffer_append_byte(json, ',');
}

static Pool pool_create(Arena *arena) { return (Pool){.json = {.arena = arena}, .positions = {.arena = arena}}; }

static size_t pool_append(Pool *pool, const Buffer *item) {
    start_item(&pool->json);
    buffer_append(&pool->json, item->bytes, item->size);
    return pool->count++;
}

static void remember(Table *map, const void *key, size_t size, size_t position) {
    map_set(map, arena_copy(map->arena, key, size, 1), size, arena_copy(map->arena, &position, 1, sizeof position));
}

static size_t pool_find(Pool *pool, const Buffer *item) {
    const size_t *position = map_get(&pool->positions, item->bytes, item->size);
    if (position) return *position;
    remember(&pool->positions, item->bytes, item->size, pool->count);
    return pool_append(pool, item);
}

static void write_strings(Buffer *json, const char *first, const char *second) {
    buffer_append_byte(json, '[');
    print_inert_string(json, first);
    buffer_append_byte(json, ',');
    print_inert_string(json, second);
    buffer_append_byte(json, ']');
}

// ---- Values and lines

// A node that is lowered twice has two origins with one name. Nodes without names are all distinct.
static size_t origin_position(Recording *recording, const Origin *origin) {
    if (!origin) return 0;
    const size_t *known = map_get(&recording->origin_positions, &origin, sizeof(void *));
    if (known) return *known;
    Buffer item = {.arena = recording->module->scratch}, line = item;
    if (!origin->name && !origin->kind) describe_origin(&line, origin);
    write_strings(&item, origin->kind, origin->name ? origin->name : buffer_string(&line));
    bool anonymous = origin->kind && !(origin->name && *origin->name);
    size_t position = (anonymous ? pool_append : pool_find)(&recording->origins, &item);
    remember(&recording->origin_positions, &origin, sizeof(void *), position);
    return position;
}

void write_value(Buffer *json, Recording *recording, const RecordedFunction *record, const Value *value) {
    buffer_print(json, "%u,%zu", value ? (unsigned)record->numbers.items[value->id] : 0,
                 value ? origin_position(recording, value->origin) : 0);
}

// Takes a text apart into lines.
typedef struct Splitter {
    Recording *recording;
    const RecordedFunction *record;
    char *rest;
    Buffer item;
    Positions lines;
} Splitter;

static char *cut_line(Splitter *splitter) {
    char *line = splitter->rest;
    splitter->rest += strcspn(line, "\n");
    if (*splitter->rest) *splitter->rest++ = 0;
    return line;
}

static void take_line(Splitter *splitter, const Value *value) {
    Buffer *item = &splitter->item;
    item->size = 0;
    buffer_append_byte(item, '[');
    print_inert_string(item, cut_line(splitter));
    buffer_append_byte(item, ',');
    write_value(item, splitter->recording, splitter->record, value);
    buffer_append_byte(item, ']');
    ARRAY_PUSH(item->arena, &splitter->lines, pool_find(&splitter->recording->lines, item));
}

static void write_positions(Buffer *json, Positions positions) {
    buffer_append_byte(json, '[');
    for (size_t i = 0; i < positions.count; i++) buffer_print(json, i ? ",%zu" : "%zu", positions.items[i]);
    buffer_append_byte(json, ']');
}

// ---- Steps

RecordedFunction *recorded_function(const Recording *recording, const Function *function) {
    return map_get(&recording->function_records, &function, sizeof(void *));
}

static RecordedFunction *add_function(Recording *recording, const Function *function) {
    Arena *arena = recording->module->arena;
    RecordedFunction *record = NEW(arena, RecordedFunction);
    *record = (RecordedFunction){function, recording->functions.count, .texts = {.arena = arena}};
    map_set(&recording->function_records, &record->function, sizeof(void *), record);
    ARRAY_PUSH(arena, &recording->functions, record);
    return record;
}

static Values values_in_order(const Function *function) {
    Arena *scratch = function->module->scratch;
    Values values = {0};
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++) ARRAY_PUSH(scratch, &values, block->parameters.items[i]);
        EACH_VALUE (value, block) ARRAY_PUSH(scratch, &values, value);
    }
    return values;
}

static void number_new_values(RecordedFunction *record) {
    const Function *function = record->function;
    while (record->numbers.count < function->value_count) ARRAY_PUSH(function->module->arena, &record->numbers, 0);
    Values values = values_in_order(function);
    for (size_t i = 0; i < values.count; i++) {
        uint32_t *number = &record->numbers.items[values.items[i]->id];
        if (!*number) *number = ++record->number_count;
    }
}

static void forget_recycled_values(const Recording *recording) {
    FiredRules *fired = recording->module->fired;
    while (fired->recycled.count) {
        const Value *value = ARRAY_POP(&fired->recycled);
        RecordedFunction *record = value->block ? recorded_function(recording, value->block->function) : NULL;
        if (record && value->id < record->numbers.count) record->numbers.items[value->id] = 0;
    }
}

static Positions split_function(Recording *recording, const RecordedFunction *record) {
    const Function *function = record->function;
    Buffer text = {.arena = recording->module->scratch};
    print_outline(&text, function, record->numbers.items);
    if (function->schedule) schedule_print(&text, function->schedule);
    Splitter splitter = {recording, record, buffer_string(&text), .item = {.arena = text.arena}};
    EACH_BLOCK (block, function) {
        take_line(&splitter, NULL);
        EACH_VALUE (value, block) take_line(&splitter, value);
    }
    while (*splitter.rest) take_line(&splitter, NULL);
    return splitter.lines;
}

static bool same_positions(Positions left, Positions right) {
    for (size_t i = 0; left.count == right.count && i < left.count; i++)
        if (left.items[i] != right.items[i]) return false;
    return left.count == right.count;
}

static void record_function(Recording *recording, size_t step, const Function *function) {
    if (!function->first || function->symbol.linkage == LINKAGE_EXTERNAL) return;
    Module *module = recording->module;
    ArenaMark mark = arena_mark(module->scratch);
    RecordedFunction *record = recorded_function(recording, function);
    if (!record) record = add_function(recording, function);
    number_new_values(record);
    Positions lines = split_function(recording, record);
    if (!same_positions(lines, record->lines)) {
        record->lines.count = 0;
        for (size_t i = 0; i < lines.count; i++) ARRAY_PUSH(module->arena, &record->lines, lines.items[i]);
        start_item(&record->texts);
        buffer_print(&record->texts, "{\"step\":%zu,\"lines\":", step);
        write_positions(&record->texts, lines);
        buffer_append_byte(&record->texts, '}');
    }
    arena_release(module->scratch, mark);
}

static void record_firings(Recording *recording, size_t step, const RecordedFunction *record) {
    const FiredRules *fired = recording->module->fired;
    Positions *counts = &recording->rule_counts;
    for (size_t i = 0; i < fired->rules.count; i++) {
        if (i == counts->count) ARRAY_PUSH(recording->module->arena, counts, 0);
        size_t times = fired->rules.items[i]->count - counts->items[i];
        if (!times) continue;
        counts->items[i] += times;
        start_item(&recording->firings);
        buffer_print(&recording->firings, "[%zu,%zu,%zu,%ld]", i, times, step, record ? (long)record->position : -1L);
    }
}

static size_t step_position(Recording *recording, const char *name, const char *summary) {
    Buffer item = {.arena = recording->module->scratch};
    write_strings(&item, name, summary);
    return pool_find(&recording->steps, &item);
}

void record_step(Recording *recording, const char *name, const char *summary, const Function *function) {
    Module *module = recording->module;
    ArenaMark mark = arena_mark(module->scratch);
    size_t step = step_position(recording, name, summary);
    forget_recycled_values(recording);
    if (function) record_function(recording, step, function);
    for (size_t i = 0; !function && i < module->functions.count; i++)
        record_function(recording, step, module->functions.items[i]);
    record_firings(recording, step, recorded_function(recording, function));
    arena_release(module->scratch, mark);
}

void recording_start(Module *module, const char *path, const char *level) {
    Arena *arena = module->arena;
    if (!module->fired) {
        module->fired = NEW(arena, FiredRules);
        module->fired->seen.arena = arena;
    }
    Recording *recording = module->recording = NEW(arena, Recording);
    *recording = (Recording){.module = module,
                             .path = path,
                             .level = level,
                             .steps = pool_create(arena),
                             .lines = pool_create(arena),
                             .origins = pool_create(arena),
                             .origin_positions = {.arena = arena},
                             .function_records = {.arena = arena},
                             .firings = {.arena = arena}};
    buffer_append_string(&recording->origins.json, "null");
    recording->origins.count = 1;
}

// ---- The end

// A label belongs to no value, and an instruction to the one that was named last.
static Positions split_listing(Recording *recording, const RecordedFunction *record, const char *listing) {
    Arena *scratch = recording->module->scratch;
    Values values = values_in_order(record->function);
    const Value **by_id = NEW_ARRAY(scratch, const Value *, record->function->value_count), *value = NULL;
    for (size_t i = 0; i < values.count; i++) by_id[values.items[i]->id] = values.items[i];
    Splitter splitter = {recording, record, arena_string(scratch, listing, strlen(listing)),
                         .item = {.arena = scratch}};
    while (*splitter.rest) {
        if (*splitter.rest == TRACE_MARK) {
            value = by_id[strtoul(cut_line(&splitter) + 1, NULL, 10)];
            continue;
        }
        if (*splitter.rest != '\t' || splitter.rest[1] == '.') value = NULL;
        take_line(&splitter, value);
    }
    return splitter.lines;
}

static bool is_lowered(const Module *module) {
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->first && module->functions.items[i]->stage != STAGE_ALLOCATED) return false;
    return true;
}

static void write_function(Buffer *json, Recording *recording, const RecordedFunction *record, const Image *image) {
    const Symbol *symbol = &record->function->symbol;
    start_item(json);
    buffer_append_string(json, "{\"name\":");
    print_inert_string(json, symbol->name);
    buffer_print(json, ",\"exported\":%d,\"texts\":[", symbol->linkage == LINKAGE_EXPORTED);
    buffer_append(json, record->texts.bytes, record->texts.size);
    buffer_append_byte(json, ']');
    const PlacedSymbol *placed = image && image->symbols.count ? image_symbol(image, symbol) : NULL;
    if (placed && placed->symbol == symbol) {
        buffer_print(json, ",\"bytes\":%zu,\"assembly\":", placed->size);
        write_positions(json, split_listing(recording, record, placed->listing));
    }
    if (record->function->schedule && record->function->schedule->planned) write_graph(json, recording, record);
    buffer_append_byte(json, '}');
}

static void write_array(Buffer *json, const char *name, const Buffer *items) {
    buffer_print(json, ",\n\"%s\":[", name);
    if (items->size) buffer_append(json, items->bytes, items->size);
    buffer_append_byte(json, ']');
}

const char *recording_finish(Recording *recording) {
    Module *module = recording->module;
    const Image *image = is_lowered(module) ? emit_traced_module(module) : NULL;
    Buffer json = {.arena = module->scratch}, functions = json, rules = json;
    for (size_t i = 0; i < recording->functions.count; i++)
        write_function(&functions, recording, recording->functions.items[i], image);
    for (size_t i = 0; i < module->fired->rules.count; i++) {
        start_item(&rules);
        write_strings(&rules, module->fired->rules.items[i]->name, module->fired->rules.items[i]->text);
    }
    buffer_append_string(&json, "{\"model\":");
    print_inert_string(&json, recording->path);
    buffer_print(&json, ",\"target\":\"%s %s\",\"context\":%zu", module->target->name, recording->level,
                 module->context_size);
    write_array(&json, "functions", &functions);
    write_array(&json, "steps", &recording->steps.json);
    write_array(&json, "origins", &recording->origins.json);
    write_array(&json, "lines", &recording->lines.json);
    write_array(&json, "rules", &rules);
    write_array(&json, "firings", &recording->firings);
    buffer_append_byte(&json, '}');
    return buffer_string(&json);
}
