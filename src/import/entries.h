// Shapes the entry points of an imported model, in the same way for every format: one for each combination of sizes
// that the request lists, each with its state last.
#ifndef INGOT_IMPORT_ENTRIES_H
#define INGOT_IMPORT_ENTRIES_H

#include "import/import.h"

typedef struct Variant {
    const char *name;      // `main` if it is the only one, and otherwise like `seq32` or `batch1_seq32`
    ImportRequest request; // with one size for each dimension
} Variant;

size_t variant_count(Session *session, const ImportRequest *request);
// The last dimension varies fastest.
Variant variant_at(Session *session, const ImportRequest *request, size_t index);

// Moves the ports that the request pairs as state to the end of a tensor function's lists, and checks that they fit
// each other and those of the module's earlier entry points.
void keep_state(Function *function, const ImportRequest *request);

#endif
