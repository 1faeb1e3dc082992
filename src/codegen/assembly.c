// Code is gathered without its jumps and padding, whose sizes depend on each other; marks say where they go. Every jump
// starts in its shortest form and only ever grows, so repeating the layout until all reach comes to an end.
#include "codegen/assembly.h"

#include "base/integer.h"
#include "codegen/machine.h"

#include <string.h>

typedef enum MarkKind { MARK_LABEL, MARK_JUMP, MARK_ALIGNMENT, MARK_REFERENCE } MarkKind;

typedef struct Mark {
    MarkKind kind;
    size_t position;     // in the emitter's code
    size_t offset, size; // in the text
    size_t subject;      // a label, an alignment, or the index of a relocation
    uint64_t condition;  // of a jump; of an alignment, unless 0, the least gap that is not filled
    size_t listed;       // the size of the listing so far
} Mark;

// An entry of a table, which is written once the labels have their places.
typedef struct Distance {
    Label from, to;
} Distance;

static void add_mark(Emitter *emitter, MarkKind kind, size_t subject, uint64_t condition) {
    ARRAY_PUSH(emitter->module->scratch, &emitter->assembly->marks,
               (Mark){.kind = kind,
                      .position = emitter->code.size,
                      .subject = subject,
                      .condition = condition,
                      .listed = emitter->listing ? emitter->listing->size : 0});
}

void emit_integer(Emitter *emitter, size_t size, uint64_t bits) {
    write_integer(buffer_extend(&emitter->code, size), size, emitter->module->traits.big_endian, bits);
}

void emit_text(Emitter *emitter, const char *format, ...) {
    if (!emitter->listing) return;
    va_list arguments;
    va_start(arguments, format);
    buffer_append_byte(emitter->listing, '\t');
    buffer_print_list(emitter->listing, format, arguments);
    buffer_append_byte(emitter->listing, '\n');
    va_end(arguments);
}

Label label_create(Emitter *emitter) {
    Assembly *assembly = emitter->assembly;
    ARRAY_PUSH(emitter->module->scratch, &assembly->labels, 0);
    return assembly->first_label + (Label)assembly->labels.count - 1;
}

void emit_label(Emitter *emitter, Label label) {
    add_mark(emitter, MARK_LABEL, label - emitter->assembly->first_label, 0);
    if (emitter->listing) buffer_print(emitter->listing, LABEL_FORMAT ":\n", label);
}

void emit_jump(Emitter *emitter, uint64_t condition, Label target) {
    add_mark(emitter, MARK_JUMP, target - emitter->assembly->first_label, condition);
}

void list_alignment(Buffer *listing, const InstructionSet *instructions, int alignment) {
    if (instructions->padding_word)
        buffer_print(listing, "\t.balignl %d, %#x\n", alignment, (unsigned)instructions->padding_word);
    else
        buffer_print(listing, "\t.balign %d\n", alignment);
}

void emit_alignment(Emitter *emitter, int alignment) {
    add_mark(emitter, MARK_ALIGNMENT, (size_t)alignment, 0);
    if (emitter->listing) list_alignment(emitter->listing, emitter->module->target->instructions, alignment);
}

void emit_unbroken(Emitter *emitter, int size, int boundary) {
    add_mark(emitter, MARK_ALIGNMENT, (size_t)boundary, (uint64_t)size);
    emit_text(emitter, ".balign %d, , %d", boundary, size - 1);
}

void emit_reference(Emitter *emitter, int kind, const Symbol *symbol, int64_t addend) {
    Assembly *assembly = emitter->assembly;
    add_mark(emitter, MARK_REFERENCE, assembly->relocations.count, 0);
    ARRAY_PUSH(emitter->module->arena, &assembly->relocations, (Relocation){0, kind, symbol, addend, SECTION_TEXT});
}

static size_t padding(size_t offset, size_t alignment) { return (alignment - offset % alignment) % alignment; }

int64_t emit_constant(Emitter *emitter, const void *bytes, size_t size) {
    Assembly *assembly = emitter->assembly;
    int64_t *offset = map_get(&assembly->constant_offsets, bytes, size);
    if (offset) return *offset;
    size_t gap = padding(assembly->constants.size, size);
    if (gap) memset(buffer_extend(&assembly->constants, gap), 0, gap);
    offset = NEW(emitter->module->scratch, int64_t);
    *offset = (int64_t)assembly->constants.size;
    buffer_append(&assembly->constants, bytes, size);
    if (size > assembly->constant_alignment) assembly->constant_alignment = size;
    map_set(&assembly->constant_offsets, arena_copy(emitter->module->scratch, bytes, size, 1), size, offset);
    return *offset;
}

int64_t emit_distances(Emitter *emitter, Label base, const Label *targets, size_t count) {
    Assembly *assembly = emitter->assembly;
    size_t offset = assembly->tables.size + assembly->distances.count * sizeof(int32_t);
    for (size_t i = 0; i < count; i++) {
        ARRAY_PUSH(emitter->module->scratch, &assembly->distances, (Distance){base, targets[i]});
        if (emitter->listing)
            buffer_print(&assembly->table_listing, "\t.long " LABEL_FORMAT " - " LABEL_FORMAT "\n", targets[i], base);
    }
    return (int64_t)offset;
}

void fail_to_encode(const Emitter *emitter, const Op *op) {
    session_fail_internal(emitter->module->session, "no encoding of %s takes its operands", op->name);
}

static void write_distances(Assembly *assembly, bool big_endian) {
    const size_t *labels = assembly->labels.items;
    for (size_t i = 0; i < assembly->distances.count; i++) {
        Distance distance = assembly->distances.items[i];
        write_integer(buffer_extend(&assembly->tables, sizeof(int32_t)), sizeof(int32_t), big_endian,
                      labels[distance.to - assembly->first_label] - labels[distance.from - assembly->first_label]);
    }
    assembly->distances.count = 0;
}

static void place_marks(Assembly *assembly, size_t start) {
    size_t shift = start;
    for (size_t i = 0; i < assembly->marks.count; i++) {
        Mark *mark = &assembly->marks.items[i];
        mark->offset = mark->position + shift;
        if (mark->kind == MARK_LABEL) assembly->labels.items[mark->subject] = mark->offset;
        if (mark->kind == MARK_ALIGNMENT) {
            size_t gap = padding(mark->offset, mark->subject);
            mark->size = mark->condition && gap >= mark->condition ? 0 : gap;
        }
        shift += mark->size;
    }
}

static int64_t jump_distance(const Assembly *assembly, const Mark *jump) {
    return (int64_t)assembly->labels.items[jump->subject] - (int64_t)jump->offset;
}

static _Noreturn void refuse_far_jump(const Emitter *emitter) {
    const char *cause = arena_format(emitter->module->scratch, "the code is too large for a jump of %s to cross",
                                     emitter->module->target->name);
    refuse_value(emitter->function, &(Value){0}, cause, "Split it into smaller functions.");
}

static void relax_jumps(const Emitter *emitter, size_t start) {
    Assembly *assembly = emitter->assembly;
    const InstructionSet *instructions = emitter->module->target->instructions;
    for (bool grown = true; grown;) {
        grown = false;
        place_marks(assembly, start);
        for (size_t i = 0; i < assembly->marks.count; i++) {
            Mark *mark = &assembly->marks.items[i];
            if (mark->kind != MARK_JUMP) continue;
            uint8_t bytes[MAX_JUMP_BYTES];
            int64_t distance = mark->size ? jump_distance(assembly, mark) : 0;
            size_t size = instructions->write_jump(bytes, mark->condition, distance, mark->size);
            if (!size) refuse_far_jump(emitter);
            grown |= size != mark->size;
            mark->size = size;
        }
    }
}

static void list_jumps(const Assembly *assembly, const InstructionSet *instructions, Buffer *listing) {
    Buffer before = *listing;
    *listing = (Buffer){.arena = before.arena};
    size_t copied = 0;
    for (size_t i = 0; i < assembly->marks.count; i++) {
        const Mark *mark = &assembly->marks.items[i];
        if (mark->kind != MARK_JUMP) continue;
        if (mark->listed > copied) buffer_append(listing, before.bytes + copied, mark->listed - copied);
        copied = mark->listed;
        instructions->list_jump(listing, mark->condition, assembly->first_label + (Label)mark->subject, mark->size);
    }
    if (before.size > copied) buffer_append(listing, before.bytes + copied, before.size - copied);
}

size_t assemble_function(Emitter *emitter) {
    Assembly *assembly = emitter->assembly;
    const InstructionSet *instructions = emitter->module->target->instructions;
    Buffer *text = &assembly->text;
    size_t gap = padding(text->size, (size_t)instructions->function_alignment);
    if (gap) instructions->write_padding(buffer_extend(text, gap), gap);
    size_t start = text->size, copied = 0;
    relax_jumps(emitter, start);
    if (emitter->listing && instructions->list_jump) list_jumps(assembly, instructions, emitter->listing);
    for (size_t i = 0; i < assembly->marks.count; i++) {
        const Mark *mark = &assembly->marks.items[i];
        if (mark->kind == MARK_REFERENCE) assembly->relocations.items[mark->subject].offset = mark->offset;
        if (!mark->size) continue;
        if (mark->position > copied) buffer_append(text, emitter->code.bytes + copied, mark->position - copied);
        copied = mark->position;
        uint8_t *bytes = buffer_extend(text, mark->size);
        if (mark->kind == MARK_JUMP)
            instructions->write_jump(bytes, mark->condition, jump_distance(assembly, mark), mark->size);
        else
            instructions->write_padding(bytes, mark->size);
    }
    if (emitter->code.size > copied) buffer_append(text, emitter->code.bytes + copied, emitter->code.size - copied);
    write_distances(assembly, emitter->module->traits.big_endian);
    assembly->first_label += (Label)assembly->labels.count;
    emitter->code.size = assembly->marks.count = assembly->labels.count = 0;
    return start;
}
