#include "ir/type.h"

#include "base/integer.h"
#include "ir/module.h"

#include <inttypes.h>
#include <string.h>

static bool same_list(const void *entry, const void *key) {
    const List *left = entry, *right = key;
    return left->count == right->count &&
           (!left->count || !memcmp(left->items, right->items, left->count * sizeof(int64_t)));
}

const List *list_intern(Module *module, const int64_t *items, size_t count) {
    uint64_t hash = hash_bytes(0, items, count * sizeof *items);
    List *list = table_find(&module->lists, hash, same_list, &(List){count, items});
    if (list) return list;
    list = NEW(module->arena, List);
    *list = (List){count, arena_copy(module->arena, items, count, sizeof *items)};
    table_add(&module->lists, hash, list);
    return list;
}

int list_find(const List *list, int64_t item) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item) return (int)i;
    return -1;
}

static bool same_type(const void *entry, const void *key) {
    const Type *left = entry, *right = key;
    return left->kind == right->kind && left->element == right->element && left->lanes == right->lanes &&
           left->lane_bits == right->lane_bits && left->shape == right->shape &&
           left->field_count == right->field_count &&
           (!left->field_count || !memcmp(left->fields, right->fields, left->field_count * sizeof(const Type *)));
}

size_t type_alignment(const Module *module, const Type *type) {
    if (type->layout) return type->layout->alignment;
    bool is_vector = type->kind == TYPE_VECTOR;
    size_t size = is_vector ? type_bytes(type) : element_bytes(type->element);
    size_t limit = (size_t)(is_vector ? module->traits.vector_alignment : module->traits.scalar_alignment);
    return limit && limit < size ? limit : size;
}

static const StructLayout *lay_out(Module *module, const Type *const *fields, size_t count) {
    StructLayout *layout = NEW(module->arena, StructLayout);
    *layout = (StructLayout){.alignment = 1, .depth = 1, .offsets = NEW_ARRAY(module->arena, size_t, count)};
    layout->first_leaves = NEW_ARRAY(module->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        const Type *field = fields[i];
        size_t alignment = type_alignment(module, field);
        size_t offset = layout->offsets[i] = (size_t)round_up((int64_t)layout->size, (int64_t)alignment);
        layout->size = offset + type_bytes(field);
        if (alignment > layout->alignment) layout->alignment = alignment;
        if (field->layout && field->layout->depth >= layout->depth) layout->depth = field->layout->depth + 1;
        layout->first_leaves[i] = layout->leaves.count;
        for (size_t k = 0; k < type_leaf_count(field); k++) {
            Leaf leaf = type_leaf(field, k);
            ARRAY_PUSH(module->arena, &layout->leaves, (Leaf){leaf.type, offset + leaf.offset});
        }
    }
    layout->size = (size_t)round_up((int64_t)layout->size, (int64_t)layout->alignment);
    return layout;
}

static Type *create(Module *module, Type wanted) {
    Type *type = arena_copy(module->arena, &wanted, 1, sizeof wanted);
    type->fields = arena_copy(module->arena, wanted.fields, wanted.field_count, sizeof(const Type *));
    if (type->kind == TYPE_STRUCT) type->layout = lay_out(module, type->fields, type->field_count);
    return type;
}

static const Type *intern(Module *module, Type wanted) {
    uint64_t hash =
        hash_word((uintptr_t)wanted.shape, (uint64_t)wanted.lanes << 16 | wanted.kind << 8 | wanted.element);
    for (size_t i = 0; i < wanted.field_count; i++) hash = hash_word(hash, (uintptr_t)wanted.fields[i]);
    Type *type = table_find(&module->types, hash, same_type, &wanted);
    if (type) return type;
    type = create(module, wanted);
    table_add(&module->types, hash, type);
    return type;
}

const Type *type_void(Module *module) { return intern(module, (Type){.kind = TYPE_VOID}); }

const Type *type_scalar(Module *module, Element element) {
    element = module_element(module, element);
    const Type **type = &module->scalar_types[element];
    if (!*type)
        *type = intern(module, (Type){.kind = TYPE_SCALAR,
                                      .element = element,
                                      .lanes = 1,
                                      .lane_bits = element_bits(element),
                                      .element_count = 1});
    return *type;
}

static const Type *vector_of(Module *module, Element element, int lanes, int lane_bits) {
    if (lanes == 1) return type_scalar(module, element);
    return intern(
        module,
        (Type){
            .kind = TYPE_VECTOR, .element = element, .lanes = lanes, .lane_bits = lane_bits, .element_count = lanes});
}

const Type *type_vector(Module *module, Element element, int lanes) {
    element = module_element(module, element);
    return vector_of(module, element, lanes, element_bits(element));
}

const Type *type_tensor(Module *module, Element element, const int64_t *sizes, int rank) {
    if (rank > MAX_RANK) session_fail(module->session, "a tensor has %d axes, and the limit is %d", rank, MAX_RANK);
    element = module_element(module, element);
    int64_t count = 1;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (sizes[axis] < 0)
            session_fail(module->session, "a tensor would have the size %" PRId64 " along axis %d", sizes[axis], axis);
        if (!sizes[axis])
            empty = true;
        else if (__builtin_mul_overflow(count, sizes[axis], &count) ||
                 count > MAX_TENSOR_BYTES / (int64_t)element_bytes(element))
            session_fail(module->session, "a tensor is larger than the limit of %" PRId64 " GiB",
                         MAX_TENSOR_BYTES >> 30);
    }
    return intern(module, (Type){.kind = TYPE_TENSOR,
                                 .element = element,
                                 .lane_bits = element_bits(element),
                                 .shape = list_intern(module, sizes, (size_t)rank),
                                 .element_count = empty ? 0 : count});
}

const Type *type_struct(Module *module, const Type *const *fields, size_t count) {
    return intern(module, (Type){.kind = TYPE_STRUCT, .field_count = count, .fields = fields});
}

const Type *type_named_struct(Module *module, const char *name, const Type *const *fields,
                              const char *const *field_names, size_t count) {
    Type *type = create(module, (Type){.kind = TYPE_STRUCT, .field_count = count, .fields = fields, .name = name});
    type->field_names = arena_copy(module->arena, field_names, count, sizeof *field_names);
    map_set(&module->type_names, name, strlen(name), type);
    return type;
}

const Type *type_find(Module *module, const char *name) {
    static const char *const parts[] = {"pointer", "length", "capacity"};
    const Type *type = map_get(&module->type_names, name, strlen(name));
    if (type || strcmp(name, "slice") != 0) return type;
    const Type *word = type_scalar(module, ELEMENT_PTR);
    return type_named_struct(module, "slice", (const Type *[]){word, word, word}, parts, COUNT_OF(parts));
}

const Type *type_with_element(Module *module, const Type *type, Element element) {
    element = module_element(module, element);
    if (element == type->element) return type;
    if (type->kind == TYPE_TENSOR) return type_tensor(module, element, type->shape->items, type_rank(type));
    return vector_of(module, element, type->lanes, element == ELEMENT_BOOL ? type->lane_bits : element_bits(element));
}

const Type *type_with_lanes(Module *module, const Type *type, int lanes) {
    return vector_of(module, type->element, lanes, type->lane_bits);
}

static bool is_tensor_list(const Type *type) { return !type->field_count || type->fields[0]->kind == TYPE_TENSOR; }

void type_print_fields(Buffer *text, const Type *type) {
    buffer_append_byte(text, is_tensor_list(type) ? '(' : '{');
    for (size_t i = 0; i < type->field_count; i++) {
        if (i) buffer_append_string(text, ", ");
        if (type->name && type->field_names[i]) buffer_print(text, "%s: ", type->field_names[i]);
        type_print(text, type->fields[i]);
    }
    buffer_append_byte(text, is_tensor_list(type) ? ')' : '}');
}

void type_print(Buffer *text, const Type *type) {
    switch (type->kind) {
    case TYPE_VOID: buffer_append_string(text, "void"); break;
    case TYPE_SCALAR: buffer_append_string(text, element_name(type->element)); break;
    case TYPE_VECTOR:
        if (type->element == ELEMENT_BOOL)
            buffer_print(text, "mask%dx%d", type->lane_bits, type->lanes);
        else
            buffer_print(text, "%sx%d", element_name(type->element), type->lanes);
        break;
    case TYPE_TENSOR:
        buffer_print(text, "%s[", element_name(type->element));
        for (int axis = 0; axis < type_rank(type); axis++)
            buffer_print(text, "%s%" PRId64, axis ? "," : "", type_dimension(type, axis));
        buffer_append_byte(text, ']');
        break;
    case TYPE_STRUCT:
        if (type->name)
            buffer_append_string(text, type->name);
        else
            type_print_fields(text, type);
        break;
    }
}

const char *type_text(Module *module, const Type *type) {
    Buffer text = {.arena = module->arena};
    type_print(&text, type);
    return buffer_string(&text);
}
