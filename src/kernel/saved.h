// The form in which a trainable model's weights and optimizer state leave its context. It is the same on every target
// and in every release; docs/gradients.md defines it.
#ifndef INGOT_KERNEL_SAVED_H
#define INGOT_KERNEL_SAVED_H

#include "ir/function.h"

enum { SAVED_HEADER_WORDS = 3, SAVED_HEADER_BYTES = 8 * SAVED_HEADER_WORDS };

typedef struct SavedForm {
    uint64_t header[SAVED_HEADER_WORDS];
    const ModelState *tensors; // their elements follow the header, with nothing between them
    size_t count;
    size_t bytes; // of it all; 0 for a model that is not trainable
} SavedForm;

SavedForm saved_form(const Module *module);

// Write the bodies of `i32 save(ptr context, ptr saved)` and `i32 restore(ptr context, ptr saved, ptr size)`.
void write_save(Function *function, const SavedForm *form);
void write_restore(Function *function, const SavedForm *form);

#endif
