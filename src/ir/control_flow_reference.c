#include "ir/control_flow_reference.h"

#include "ir/control_flow.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"

#include <string.h>

static ModelStatus run_loop(const Value *loop, const void *const *operands, void *const *results) {
    LoopParts parts = loop_parts(loop);
    Arena *scratch = parts.body->module->scratch;
    const void **arguments = arena_copy(scratch, operands, loop->operand_count, sizeof *operands);
    void **outputs = NEW_ARRAY(scratch, void *, parts.body->results.count + 1), **next = outputs + parts.stops;
    int64_t index = 0, trips = scalar_to_integer(scalar_load(ELEMENT_I64, operands[0], 0));
    bool go_on = true;
    int64_t copied_bytes = 0;
    for (size_t i = 0; i < parts.body->results.count; i++)
        copied_bytes += (int64_t)type_bytes(parts.body->results.items[i].type);
    arguments[0] = &index;
    outputs[0] = &go_on;
    for (size_t i = 0; i < parts.carried; i++) {
        size_t size = type_bytes(loop->type->fields[i]);
        arguments[1 + i] = memcpy(results[i], operands[1 + i], size);
        next[i] = arena_allocate(scratch, 1, size);
    }
    for (; index < trips && go_on; index++) {
        for (size_t i = 1 + parts.carried; i <= parts.carried + parts.scanned; i++)
            arguments[i] = (const char *)operands[i] + (size_t)index * type_bytes(parts.body->parameters.items[i].type);
        for (size_t i = parts.carried; i < parts.carried + parts.stacked; i++)
            next[i] = (char *)results[i] + (size_t)index * type_bytes(parts.body->results.items[i].type);
        budget_spend_work(scratch->session, copied_bytes);
        ModelStatus status = interpret(parts.body, arguments, outputs);
        if (status != MODEL_OK) return status;
        for (size_t i = 0; i < parts.carried; i++) memcpy(results[i], next[i], type_bytes(loop->type->fields[i]));
    }
    return MODEL_OK;
}

ModelStatus control_flow_compute(const Value *value, const void *const *operands, void *const *results) {
    if (value_is(value, OP_LOOP)) return run_loop(value, operands, results);
    return interpret(body_of(value, !*(const uint8_t *)operands[0]), operands + 1, results);
}
