#include "driver/trained.h"

#include "base/integer.h"

#include <string.h>

Trained trained_create(const Module *module) {
    Trained trained = {saved_form(module), .big_endian = module->traits.big_endian};
    Ports weights = {0};
    for (size_t i = 0; i < trained.form.count && trained.form.tensors[i].kind == STATE_WEIGHT; i++)
        ARRAY_PUSH(module->arena, &weights, trained.form.tensors[i].port);
    trained.weights = ports_from_ir(module->arena, &weights);
    return trained;
}

// Returns how many bytes they are.
static size_t copy_elements(void *to, const void *from, const Type *type, bool swaps) {
    size_t bytes = type_bytes(type);
    if (bytes) memcpy(to, from, bytes);
    if (swaps) swap_byte_order(to, (size_t)type->element_count, element_bytes(type->element));
    return bytes;
}

void trained_save(const Trained *trained, const uint8_t *context, uint8_t *saved) {
    const SavedForm *form = &trained->form;
    for (size_t i = 0; form->count && i < SAVED_HEADER_WORDS; i++, saved += 8)
        write_integer(saved, 8, false, form->header[i]);
    for (size_t i = 0; i < form->count; i++)
        saved +=
            copy_elements(saved, context + form->tensors[i].offset, form->tensors[i].port.type, trained->big_endian);
}

ModelStatus trained_restore(const Trained *trained, uint8_t *context, const uint8_t *saved, size_t size) {
    const SavedForm *form = &trained->form;
    if (size != form->bytes) return MODEL_WRONG_SAVED_STATE;
    for (size_t i = 0; form->count && i < SAVED_HEADER_WORDS; i++, saved += 8)
        if (read_integer(saved, 8, false) != form->header[i]) return MODEL_WRONG_SAVED_STATE;
    for (size_t i = 0; i < form->count; i++)
        saved +=
            copy_elements(context + form->tensors[i].offset, saved, form->tensors[i].port.type, trained->big_endian);
    return MODEL_OK;
}

void trained_read_weight(const Trained *trained, const uint8_t *context, size_t index, void *elements) {
    if (index >= trained->weights.count) return;
    const ModelState *weight = &trained->form.tensors[index];
    copy_elements(elements, context + weight->offset, weight->port.type, trained->big_endian != HOST_IS_BIG_ENDIAN);
}
