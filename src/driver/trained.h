// What the host needs to know to take a program's weights and optimizer state out of a context, and to put them back.
#ifndef INGOT_DRIVER_TRAINED_H
#define INGOT_DRIVER_TRAINED_H

#include "driver/port.h"
#include "kernel/saved.h"

typedef struct Trained {
    SavedForm form;
    PortList weights; // the first of the form's tensors
    bool big_endian;  // in the context
} Trained;

Trained trained_create(const Module *module);
void trained_save(const Trained *trained, const uint8_t *context, uint8_t *saved);
ModelStatus trained_restore(const Trained *trained, uint8_t *context, const uint8_t *saved, size_t size);
void trained_read_weight(const Trained *trained, const uint8_t *context, size_t index, void *elements);

#endif
