// What libFuzzer calls. $INGOT_FUZZ_TARGET names the target.
//
// Most changes to bytes stop at a parser's first check. So most mutations here keep the syntax whole, and change one
// number, name, field or line, which the importer and the passes behind it then have to cope with.
#include "targets.h"

#include "base/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct Mutant {
    uint8_t *bytes;
    size_t size, room;
    uint64_t random;
} Mutant;

typedef struct Span {
    size_t start, end;
} Span;

static size_t draw(Mutant *mutant, size_t count) {
    mutant->random = hash_word(mutant->random, 0);
    return (size_t)(mutant->random % count);
}

static uint64_t other_number(Mutant *mutant, uint64_t old) {
    static const uint64_t edges[] = {127,        255,       65536,     INT32_MAX, (uint64_t)INT32_MIN,
                                     UINT32_MAX, INT64_MAX, 1ULL << 63};
    switch (draw(mutant, 8)) {
    case 0: return edges[draw(mutant, sizeof edges / sizeof *edges)];
    case 1: return 0;
    case 2: return 0 - (uint64_t)draw(mutant, 5);
    case 3: return old + 1;
    case 4: return old - 1;
    default: return draw(mutant, (size_t)4 << draw(mutant, 5));
    }
}

// Does nothing if there is no room. `bytes` may lie in the mutant.
static void replace(Mutant *mutant, Span span, const void *bytes, size_t size) {
    size_t rest = mutant->size - span.end;
    uint8_t *copy = span.start + size + rest <= mutant->room ? malloc(size + 1) : NULL;
    if (!copy) return;
    memcpy(copy, bytes, size);
    memmove(mutant->bytes + span.start + size, mutant->bytes + span.end, rest);
    memcpy(mutant->bytes + span.start, copy, size);
    mutant->size = span.start + size + rest;
    free(copy);
}

static void replace_with_span(Mutant *mutant, Span span, Span other) {
    replace(mutant, span, mutant->bytes + other.start, other.end - other.start);
}

// ---- Little-endian words, as in FlatBuffers and in a tensor's elements. Small ones are likely sizes or indices.

static void mutate_word(Mutant *mutant, Span span, size_t width) {
    if (span.end - span.start < width) return;
    uint8_t *word = NULL;
    for (int tries = 0; tries < 4 && (!word || word[width / 2] || word[width - 1]); tries++)
        word = mutant->bytes + span.start + width * draw(mutant, (span.end - span.start) / width);
    uint64_t number = other_number(mutant, *word);
    for (size_t i = 0; i < width; i++) word[i] = (uint8_t)(number >> 8 * i);
}

// ---- Text

static int in_word(int letter) { return isalnum(letter) || letter == '_'; }
static int in_line(int letter) { return letter != '\n'; }

// A run of one class of letters, which follows `before` unless that is 0. It is empty if none turns up.
static Span draw_run(Mutant *mutant, int (*belongs)(int), uint8_t before) {
    for (int tries = 0; tries < 200; tries++) {
        size_t start = draw(mutant, mutant->size), end = start;
        while (end < mutant->size && belongs(mutant->bytes[end])) end++;
        if (end == start) continue;
        while (start && belongs(mutant->bytes[start - 1])) start--;
        if (!before || (start && mutant->bytes[start - 1] == before)) return (Span){start, end};
    }
    return (Span){0};
}

static void mutate_text(Mutant *mutant) {
    size_t choice = draw(mutant, 8);
    if (choice < 4) {
        Span digits = draw_run(mutant, isdigit, 0);
        char text[24];
        int length =
            snprintf(text, sizeof text, "%" PRId64, (int64_t)other_number(mutant, mutant->bytes[digits.start] % 16));
        replace(mutant, digits, text, (size_t)length);
    } else if (choice < 7) {
        Span word = draw_run(mutant, in_word, 0);
        replace_with_span(mutant, word, draw_run(mutant, in_word, word.start ? mutant->bytes[word.start - 1] : 0));
    } else {
        Span line = draw_run(mutant, in_line, 0);
        replace_with_span(mutant, line, draw(mutant, 2) ? (Span){0} : draw_run(mutant, in_line, 0));
    }
}

// ---- Protobuf, with no schema: whatever parses as a message is taken for one.

enum { MAX_FIELDS = 1 << 14, MAX_DEPTH = 24, VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };

typedef struct Field Field;
struct Field {
    const Field *parent;
    uint64_t tag, number;
    size_t start;
    Span varint, contents; // the first is the number or the length
};

typedef struct Fields {
    Field items[MAX_FIELDS];
    size_t count;
} Fields;

static bool take_varint(const Mutant *mutant, Span *rest, uint64_t *number) {
    *number = 0;
    for (int shift = 0; shift < 64 && rest->start < rest->end; shift += 7) {
        uint8_t byte = mutant->bytes[rest->start++];
        *number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return true;
    }
    return false;
}

static void put_varint(Mutant *mutant, Span span, uint64_t number) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; number > 127; number >>= 7) bytes[size++] = (uint8_t)(number | 128);
    bytes[size++] = (uint8_t)number;
    replace(mutant, span, bytes, size);
}

static bool list_fields(const Mutant *mutant, Fields *fields, Span rest, const Field *parent, int depth) {
    while (rest.start < rest.end) {
        if (fields->count == MAX_FIELDS || depth == MAX_DEPTH) return false;
        Field *field = &fields->items[fields->count++];
        *field = (Field){parent, .start = rest.start};
        if (!take_varint(mutant, &rest, &field->tag) || field->tag < 8) return false;
        uint64_t wire = field->tag % 8;
        field->varint.start = rest.start;
        if (wire != FIXED32 && wire != FIXED64 &&
            ((wire != VARINT && wire != BYTES) || !take_varint(mutant, &rest, &field->number)))
            return false;
        uint64_t size = wire == BYTES ? field->number : wire == FIXED32 ? 4 : wire == FIXED64 ? 8 : 0;
        if (size > rest.end - rest.start) return false;
        field->varint.end = rest.start;
        field->contents = (Span){rest.start, rest.start + (size_t)size};
        rest.start = field->contents.end;
        size_t count = fields->count;
        if (wire == BYTES && !list_fields(mutant, fields, field->contents, field, depth + 1)) fields->count = count;
    }
    return true;
}

static Span whole(const Field *field) { return (Span){field->start, field->contents.end}; }

static const Field *draw_similar(Mutant *mutant, const Fields *fields, const Field *field) {
    for (int tries = 0; tries < 200; tries++) {
        const Field *other = &fields->items[draw(mutant, fields->count)];
        if (other != field && other->tag == field->tag &&
            (!other->parent || !field->parent || other->parent->tag == field->parent->tag))
            return other;
    }
    return field;
}

static void mutate_protobuf(Mutant *mutant) {
    static Fields fields;
    fields.count = 0;
    if (!list_fields(mutant, &fields, (Span){0, mutant->size}, NULL, 0)) return;
    const Field *field = &fields.items[draw(mutant, fields.count)];
    if (field->tag % 8 != VARINT) field = &fields.items[draw(mutant, fields.count)];
    size_t old_size = mutant->size, choice = draw(mutant, 8), size = field->contents.end - field->contents.start;
    if (choice == 0)
        replace(mutant, whole(field), "", 0);
    else if (choice == 1)
        replace_with_span(mutant, (Span){field->start, field->start}, whole(draw_similar(mutant, &fields, field)));
    else if (field->tag % 8 == VARINT)
        put_varint(mutant, field->varint, other_number(mutant, field->number));
    else if (choice < 5)
        replace_with_span(mutant, whole(field), whole(draw_similar(mutant, &fields, field)));
    else
        mutate_word(mutant, field->contents, size % 4 ? 1 : size % 8 ? 4 : (size_t)4 << draw(mutant, 2));
    while ((field = field->parent)) put_varint(mutant, field->varint, field->number + mutant->size - old_size);
}

// ---- Entry points

static const FuzzTarget *target;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *name = getenv("INGOT_FUZZ_TARGET");
    target = fuzz_target(name ? name : "");
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    Mutant mutant = {bytes, size, room, seed};
    if (!size || target->syntax == SYNTAX_BYTES || !draw(&mutant, 4)) return LLVMFuzzerMutate(bytes, size, room);
    if (target->syntax == SYNTAX_WORDS) mutate_word(&mutant, (Span){0, size}, draw(&mutant, 4) ? 4 : 1);
    if (target->syntax == SYNTAX_TEXT) mutate_text(&mutant);
    if (target->syntax == SYNTAX_PROTOBUF) mutate_protobuf(&mutant);
    return mutant.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    target->run((Input){bytes, size, true});
    return 0;
}
