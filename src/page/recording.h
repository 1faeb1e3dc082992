// Records a compilation as the JSON that the page's scripts read. `data.js` describes it.
#ifndef INGOT_PAGE_RECORDING_H
#define INGOT_PAGE_RECORDING_H

#include "ir/function.h"

// Items of a JSON array that are each written once, and referred to by their positions.
typedef struct Pool {
    Buffer json;
    Table positions;
    size_t count;
} Pool;

typedef ARRAY(size_t) Positions;

typedef struct RecordedFunction {
    const Function *function;
    size_t position;
    ARRAY(uint32_t) numbers; // that values have on the page, by id; 0 for those not yet seen
    uint32_t number_count;
    Positions lines; // of its latest text
    Buffer texts;    // JSON, with one item for each step that changed it
} RecordedFunction;

typedef struct Recording {
    Module *module;
    const char *path, *level;
    Pool steps, lines, origins;
    Table origin_positions, function_records; // both by address
    ARRAY(RecordedFunction *) functions;
    Positions rule_counts; // as they were after the last step
    Buffer firings;        // JSON
} Recording;

// Sets the module's `recording`. The model's path and the name of the CPU's level must outlive it.
void recording_start(Module *module, const char *path, const char *level);
// Keeps what a step has changed. `function` is null for a step on the whole module.
void record_step(Recording *recording, const char *name, const char *summary, const Function *function);
// A JSON object, in scratch memory. Call it after the module's own image has been emitted, since it emits another.
const char *recording_finish(Recording *recording);

// ---- For the other parts of the recording

// Null if no step has seen the function.
RecordedFunction *recorded_function(const Recording *recording, const Function *function);
// The value's number and the position of its origin, with a comma between. Null gives `0,0`, which stands for neither.
void write_value(Buffer *json, Recording *recording, const RecordedFunction *record, const Value *value);
// A comma, unless the text is empty or has just opened an array.
void start_item(Buffer *json);

#endif
