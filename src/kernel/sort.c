// A heap sort of positions, in the result's own memory. The heap holds the best positions so far with the worst of them
// on top, so most of the other keys cost one comparison. Positions break ties, which makes the order stable.
#include "kernel/dense.h"
#include "kernel/generators.h"
#include "kernel/status.h"

enum { KEYS, HEAP };

typedef struct Sorter {
    Kernel *kernel;
    Builder *builder;
    const Type *type;    // of a key, and of a position in memory
    Value *addresses[2]; // of the row, by stream
} Sorter;

typedef struct Item {
    Value *position, *key;
} Item;

// A loop with a number of type `ptr`.
typedef struct Counter {
    Loop loop;
    Value *number;
} Counter;

static Value *constant(const Sorter *sorter, int64_t number) {
    return kernel_integer(sorter->kernel, ELEMENT_PTR, number);
}

static Value *address_of(const Sorter *sorter, int stream, Value *index) {
    Value *offset = build_binary(sorter->builder, OP_MUL, index, constant(sorter, (int64_t)type_bytes(sorter->type)));
    return build_binary(sorter->builder, OP_ADD, sorter->addresses[stream], offset);
}

static Item item_at(const Sorter *sorter, Value *position) {
    return (Item){position, build_load(sorter->builder, sorter->type, address_of(sorter, KEYS, position))};
}

static Item heap_item(const Sorter *sorter, Value *place) {
    Value *position = build_load(sorter->builder, sorter->type, address_of(sorter, HEAP, place));
    return item_at(sorter, build_convert(sorter->builder, position, ELEMENT_PTR));
}

static void put(const Sorter *sorter, Value *place, Item item) {
    Value *position = build_convert(sorter->builder, item.position, sorter->type->element);
    build_store(sorter->builder, address_of(sorter, HEAP, place), position);
}

static Value *precedes(const Sorter *sorter, Item x, Item y) {
    Builder *builder = sorter->builder;
    Value *tie = build_binary(builder, OP_EQ, x.key, y.key);
    tie = build_binary(builder, OP_AND, tie, build_binary(builder, OP_LT, x.position, y.position));
    return build_binary(builder, OP_OR, tie, build_binary(builder, OP_LT, x.key, y.key));
}

static void resume_at(const Sorter *sorter, Block *block) {
    block_move_after(block, sorter->builder->block);
    sorter->builder->block = block;
}

// Lets an item sink from an empty place in a heap that ends before `end`.
static void sink(const Sorter *sorter, Item item, Value *start, Value *end) {
    Builder *builder = sorter->builder;
    Block *head = block_create(sorter->kernel->function), *settled = block_create(sorter->kernel->function);
    Value *last = build_offset(builder, end, -1), *hole = block_add_parameter(head, start->type);
    build_jump(builder, head, &start, 1);
    builder->block = head;
    Value *left = build_offset(builder, build_binary(builder, OP_ADD, hole, hole), 1);
    write_guard(builder, build_binary(builder, OP_LT, left, end), settled);

    Value *right = build_binary(builder, OP_MIN, build_offset(builder, left, 1), last);
    Item first = heap_item(sorter, left), second = heap_item(sorter, right), worse;
    Value *go_right = precedes(sorter, first, second);
    worse.position = build_ternary(builder, OP_SELECT, go_right, second.position, first.position);
    worse.key = build_ternary(builder, OP_SELECT, go_right, second.key, first.key);
    Value *child = build_ternary(builder, OP_SELECT, go_right, right, left);
    write_guard(builder, precedes(sorter, item, worse), settled);
    put(sorter, hole, worse);
    build_jump(builder, head, &child, 1);
    resume_at(sorter, settled);
    put(sorter, hole, item);
}

static Value *count_from(const Sorter *sorter, Counter *counter, Cursor cursor, int64_t first, int64_t rounds) {
    *counter = (Counter){{.carried = &counter->number, .carried_count = 1}, constant(sorter, first)};
    loop_open(sorter->kernel, &counter->loop, cursor, axis_create(sorter->kernel, rounds));
    return counter->number;
}

static void count_on(const Sorter *sorter, Counter *counter, int64_t step) {
    counter->number = build_offset(sorter->builder, counter->number, step);
    loop_close(sorter->kernel, &counter->loop);
}

static void sort_row(const Sorter *sorter, Cursor cursor, int64_t length, int64_t kept) {
    Value *top = constant(sorter, 0), *end = constant(sorter, kept);
    Counter counter;
    Value *place = count_from(sorter, &counter, cursor, kept - 1, kept);
    sink(sorter, item_at(sorter, place), place, end);
    count_on(sorter, &counter, -1);

    if (length > kept) {
        Item item = item_at(sorter, count_from(sorter, &counter, cursor, kept, length - kept));
        Block *next = block_create(sorter->kernel->function);
        write_guard(sorter->builder, build_binary(sorter->builder, OP_LT, item.key, heap_item(sorter, top).key), next);
        sink(sorter, item, top, end);
        build_jump(sorter->builder, next, NULL, 0);
        resume_at(sorter, next);
        count_on(sorter, &counter, 1);
    }
    if (kept > 1) {
        place = count_from(sorter, &counter, cursor, kept - 1, kept - 1);
        Item item = heap_item(sorter, place);
        put(sorter, place, heap_item(sorter, top));
        sink(sorter, item, top, place);
        count_on(sorter, &counter, -1);
    }
}

void generate_sort_kernel(Kernel *kernel) {
    const Value *value = kernel->group->members.items[0].value;
    int last = type_rank(value->type) - 1;
    int64_t length = type_dimension(operand(value, 0)->type, last), kept = type_dimension(value->type, last);
    Axis rows = axis_create(kernel, value->type->element_count / kept);
    axis_set_stride(kernel, rows, KEYS, length);
    axis_set_stride(kernel, rows, HEAP, kept);
    Loop loop = {0};
    Cursor cursor = loop_open(kernel, &loop, dense_bind(kernel), rows);
    Sorter sorter = {
        .kernel = kernel, .builder = &kernel->builder, .type = type_scalar(kernel->module, value->type->element)};
    for (int stream = KEYS; stream <= HEAP; stream++)
        sorter.addresses[stream] = pointer_address(kernel, cursor[stream]);
    sort_row(&sorter, cursor, length, kept);
    loop_close(kernel, &loop);
}
