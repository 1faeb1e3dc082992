#include "kernel/saved.h"

#include "base/integer.h"
#include "kernel/copies.h"
#include "kernel/status.h"

enum { SAVED_VERSION = 1 };

// FNV-1a, with the zero that ends the text.
static uint64_t fingerprint_text(uint64_t hash, const char *text) {
    do hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

SavedForm saved_form(const Module *module) {
    SavedForm form = {0};
    uint64_t fingerprint = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < module->states.count; i++) {
        const ModelState *state = &module->states.items[i];
        if (!state_is_saved(state)) continue;
        if (!form.count++) form.tensors = state;
        form.bytes += type_bytes(state->port.type);
        Buffer type = {.arena = module->arena};
        type_print(&type, state->port.type);
        fingerprint = fingerprint_text(fingerprint_text(fingerprint, state->port.name), buffer_string(&type));
    }
    if (form.count) form.bytes += SAVED_HEADER_BYTES;
    form.header[0] = read_integer("INGOTTRN", 8, false);
    form.header[1] = SAVED_VERSION;
    form.header[2] = fingerprint;
    return form;
}

static Value *add_pointer(Function *function, const char *name) {
    return function_add_parameter(function, name, type_scalar(function->module, ELEMENT_PTR));
}

// The constant that lies in the target's memory as the word is saved.
static Value *header_word(Builder *builder, const SavedForm *form, size_t index) {
    Module *module = builder_module(builder);
    uint64_t word = form->header[index];
    if (module->traits.big_endian) swap_byte_order(&word, 1, sizeof word);
    return build_bits(builder, type_scalar(module, ELEMENT_U64), word);
}

// Tensors that follow each other closely in the context too are copied as one.
static void copy_tensors(Builder *builder, const SavedForm *form, Value *context, Value *saved, bool saves) {
    size_t place = SAVED_HEADER_BYTES;
    for (const ModelState *state = form->tensors, *end = state + form->count; state < end;) {
        size_t start = state->offset, width = element_bytes(state->port.type->element), bytes = 0;
        for (; state < end && state->offset == start + bytes && element_bytes(state->port.type->element) == width;
             state++)
            bytes += type_bytes(state->port.type);
        Value *inside = build_offset(builder, context, (int64_t)start),
              *outside = build_offset(builder, saved, (int64_t)place);
        write_little_endian_copy(builder, saves ? outside : inside, saves ? inside : outside, (int64_t)bytes, width);
        place += bytes;
    }
}

void write_save(Function *function, const SavedForm *form) {
    Value *context = add_pointer(function, "context"), *saved = add_pointer(function, "saved");
    Builder builder = builder_at_end(function->first);
    for (size_t i = 0; i < SAVED_HEADER_WORDS; i++) {
        Value *word = header_word(&builder, form, i);
        build_store(&builder, build_offset(&builder, saved, 8 * (int64_t)i), word);
    }
    copy_tensors(&builder, form, context, saved, true);
    write_return_status(&builder, MODEL_OK);
}

static void require_equal(Builder *builder, Value *x, Value *y, Block *otherwise) {
    write_guard(builder, build_binary(builder, OP_EQ, x, y), otherwise);
}

void write_restore(Function *function, const SavedForm *form) {
    Value *context = add_pointer(function, "context"), *saved = add_pointer(function, "saved");
    Value *size = add_pointer(function, "size");
    Builder builder = builder_at_end(function->first);
    Block *refused = block_create(function);
    write_return_status(&(Builder){.block = refused}, MODEL_WRONG_SAVED_STATE);
    require_equal(&builder, size, build_bits(&builder, size->type, form->bytes), refused);
    for (size_t i = 0; i < SAVED_HEADER_WORDS; i++) {
        Value *word = header_word(&builder, form, i);
        require_equal(&builder, build_load(&builder, word->type, build_offset(&builder, saved, 8 * (int64_t)i)), word,
                      refused);
    }
    copy_tensors(&builder, form, context, saved, false);
    write_return_status(&builder, MODEL_OK);
}
