#include "page/graph.h"

#include "ir/control_flow.h"
#include "output/description.h"
#include "tensor/schedule.h"

#include <inttypes.h>

typedef struct GraphWriter {
    Buffer *json;
    Recording *recording;
    const RecordedFunction *record;
    Table positions; // of storages, by address
    size_t tensor_count;
} GraphWriter;

static void write_type(const GraphWriter *writer, const Type *type) {
    buffer_append_string(writer->json, "\"type\":");
    print_inert_string(writer->json, type_text(writer->recording->module, type));
}

// Leaves the object open.
static void start_tensor(GraphWriter *writer, Storage *const *storage) {
    size_t *position = NEW(writer->positions.arena, size_t);
    *position = writer->tensor_count++;
    map_set(&writer->positions, storage, sizeof(void *), position);
    start_item(writer->json);
    buffer_append_byte(writer->json, '{');
    write_type(writer, (*storage)->type);
    buffer_append_string(writer->json, ",\"value\":[");
    write_value(writer->json, writer->recording, writer->record, (*storage)->value);
    buffer_append_byte(writer->json, ']');
}

static void write_tensors(GraphWriter *writer, const Schedule *schedule) {
    const Ports *inputs = &schedule->function->parameters, *outputs = &schedule->function->results;
    for (size_t i = 0; i < schedule->arguments.count; i++) {
        start_tensor(writer, &schedule->arguments.items[i]);
        buffer_print(writer->json, ",\"%s\":", i < inputs->count ? "input" : "output");
        print_inert_string(writer->json,
                           i < inputs->count ? inputs->items[i].name : outputs->items[i - inputs->count].name);
        buffer_append_byte(writer->json, '}');
    }
    for (size_t i = 0; i < schedule->storages.count; i++) {
        const Storage *storage = schedule->storages.items[i];
        if (!storage->first_use) continue;
        start_tensor(writer, &schedule->storages.items[i]);
        buffer_print(writer->json, ",\"offset\":%" PRId64 ",\"bytes\":%zu,\"first\":%zu,\"last\":%zu,\"inPlace\":%d}",
                     storage->place, type_bytes(storage->type), storage->first_use - 1, storage->last_use - 1,
                     storage->host != NULL);
    }
}

static void write_view(const GraphWriter *writer, const View *view) {
    const size_t *position = map_get(&writer->positions, &view->storage, sizeof(void *));
    if (!position) return;
    start_item(writer->json);
    buffer_print(writer->json, "%zu", *position);
}

static void write_accesses(const GraphWriter *writer, const Group *group) {
    bool *stored = NEW_ARRAY(writer->positions.arena, bool, group->accesses.count);
    for (size_t i = 0; i < group->members.count; i++)
        for (size_t k = 0; k < group->members.items[i].stores.count; k++)
            stored[group->members.items[i].stores.items[k]] = true;
    for (size_t i = group->members.items[0].value->operand_count;
         group->kind == GROUP_WHOLE && i < group->accesses.count; i++)
        stored[i] = true;
    buffer_append_string(writer->json, ",\"reads\":[");
    for (size_t i = 0; i < group->source_count; i++) write_view(writer, &group->sources[i]);
    for (size_t i = 0; i < group->accesses.count; i++)
        if (!stored[i]) write_view(writer, &group->accesses.items[i]);
    buffer_append_string(writer->json, "],\"writes\":[");
    for (size_t i = 0; i < group->accesses.count; i++)
        if (stored[i]) write_view(writer, &group->accesses.items[i]);
    buffer_append_byte(writer->json, ']');
}

static void write_function_position(const GraphWriter *writer, const Function *function) {
    const RecordedFunction *record = recorded_function(writer->recording, function);
    if (!record) return;
    start_item(writer->json);
    buffer_print(writer->json, "%zu", record->position);
}

static void write_group(const GraphWriter *writer, const Group *group) {
    Buffer *json = writer->json;
    start_item(json);
    buffer_append_byte(json, '{');
    write_type(writer, ARRAY_LAST(&group->members).value->type);
    buffer_append_string(json, ",\"members\":[");
    for (size_t i = 0; i < group->members.count; i++) {
        start_item(json);
        buffer_print(json, "[\"%s\",", group->members.items[i].value->op->name);
        write_value(json, writer->recording, writer->record, group->members.items[i].value);
        buffer_append_byte(json, ']');
    }
    buffer_append_string(json, "],\"calls\":[");
    write_function_position(writer, group->code);
    const Value *first = group->members.items[0].value;
    for (size_t i = 0; i < body_count(first); i++) write_function_position(writer, body_of(first, i));
    buffer_append_byte(json, ']');
    write_accesses(writer, group);
    buffer_append_byte(json, '}');
}

void write_graph(Buffer *json, Recording *recording, const RecordedFunction *record) {
    const Schedule *schedule = record->function->schedule;
    GraphWriter writer = {json, recording, record, .positions = {.arena = recording->module->scratch}};
    buffer_print(json, ",\"graph\":{\"bytes\":%" PRId64 ",\"alive\":%" PRId64 ",\"tensors\":[", schedule->context_bytes,
                 schedule->alive_bytes);
    write_tensors(&writer, schedule);
    buffer_append_string(json, "],\"groups\":[");
    for (size_t i = 0; i < schedule->groups.count; i++) write_group(&writer, schedule->groups.items[i]);
    buffer_append_string(json, "]}");
}
