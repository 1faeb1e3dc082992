// Arrays from the user's files, of whatever format, and the ports that they are meant for.
#ifndef INGOT_CLI_DATA_H
#define INGOT_CLI_DATA_H

#include "array.h"

// A model's inputs, or its outputs.
typedef struct Ports {
    const char *role; // "input" or "output"
    const ingot_port **items;
    size_t count;
    const ingot_port ***by_name; // the places in `items`, sorted
} Ports;

Ports ports_create(const char *role, const ingot_port **items, size_t count);

Ports model_inputs(const ingot_model *model);
Ports model_outputs(const ingot_model *model);
Ports entry_inputs(const ingot_entry *entry);
Ports entry_outputs(const ingot_entry *entry);

// The first port of that name, or `count`.
size_t ports_find(const Ports *ports, const char *name);
// The name of the port that answers to `name`, or else `name`.
const char *ports_own_name(const Ports *ports, const char *name);
// The same, but refuses a name that no port has.
size_t ports_require(const Ports *ports, const char *name, const char *origin);

// A `.npy` file or an ONNX tensor.
Array data_read_array(const char *path);
// A `.npz` file, a folder of `input_N.pb` or `output_N.pb`, or one array for the only port. Each array has a name.
Arrays data_read(const char *path, const Ports *ports);
// A `.npz` file. `refusal` is the cause and the remedy for a file of another kind.
Arrays data_read_archive(const char *path, const char *refusal);

#endif
