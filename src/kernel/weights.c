#include "kernel/weights.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/strided.h"

#include <string.h>

enum { MAX_PACKED_AXES = 2 * MAX_RANK + 2 };

// All words, so that its bytes can be a key. Offset and strides are those of the known value, in bytes.
typedef struct Packing {
    int64_t value, offset; // the value by its mark: see `number_known_values`
    int64_t first_inner, width, lanes, count;
    int64_t parts, part_distance; // see `Stream`
    struct {
        int64_t size, stride;
    } axes[MAX_PACKED_AXES];
} Packing;

struct Weight {
    const Value *value;
    Global *global;
    size_t bytes; // without spare ones
    Packing packing;
};

Global *weight_global(const Weight *weight) { return weight->global; }

void weight_allow_overrun(Weight *weight) { weight->global->size = weight->bytes + weight->global->alignment; }

typedef struct Packer {
    const Packing *packing;
    size_t element_size;
    uint8_t *next;
    int64_t columns; // of the current panel
} Packer;

static void pack_inner(Packer *packer, int64_t level, const uint8_t *source) {
    const Packing *packing = packer->packing;
    int rank = (int)(packing->count - level);
    if (rank > MAX_RANK) {
        for (int64_t i = 0; i < packing->axes[level].size; i++)
            pack_inner(packer, level + 1, source + i * packing->axes[level].stride);
        return;
    }
    CopyAxis axes[MAX_RANK];
    int64_t bytes = (int64_t)packer->element_size * larger(packing->parts, 1),
            room = round_up(packer->columns, packing->lanes);
    for (int i = rank; i--;) {
        int64_t size = i + 1 < rank ? packing->axes[level + i].size : packer->columns;
        axes[i] = (CopyAxis){(ptrdiff_t)size, (ptrdiff_t)bytes, (ptrdiff_t)packing->axes[level + i].stride};
        bytes *= i + 1 < rank ? size : room;
    }
    if (room > packer->columns) memset(packer->next, 0, (size_t)bytes);
    copy_strided(packer->next, source, axes, rank, packer->element_size);
    for (int64_t i = 1; i < packing->parts; i++)
        copy_strided(packer->next + i, source + i * packing->part_distance, axes, rank, 1);
    packer->next += bytes;
}

static void pack_outer(Packer *packer, int64_t level, const uint8_t *source) {
    const Packing *packing = packer->packing;
    if (level < packing->first_inner) {
        for (int64_t i = 0; i < packing->axes[level].size; i++)
            pack_outer(packer, level + 1, source + i * packing->axes[level].stride);
        return;
    }
    int64_t columns = packing->axes[packing->count - 1].size, stride = packing->axes[packing->count - 1].stride;
    for (int64_t start = 0; start < columns; start += packing->width) {
        packer->columns = smaller(packing->width, columns - start);
        pack_inner(packer, level, source + start * stride);
    }
}

static void produce(const Global *global, uint8_t *destination) {
    const Weight *weight = global->recipe;
    const Type *type = weight->value->type;
    Module *module = weight->value->block->function->module;
    ArenaMark mark = arena_mark(module->scratch);
    Packer packer = {&weight->packing, element_bytes(type->element), destination, 0};
    pack_outer(&packer, 0, (const uint8_t *)evaluate_known_unaligned(weight->value) + weight->packing.offset);
    memset(packer.next, 0, global->size - weight->bytes);
    // A big-endian target loads several inputs as one number, whose low part is the last.
    size_t parts = (size_t)weight->packing.parts;
    if (parts && module->traits.big_endian) swap_byte_order(destination, weight->bytes / parts, parts);
    if (module->traits.big_endian != HOST_IS_BIG_ENDIAN)
        swap_byte_order(destination, weight->bytes / packer.element_size, packer.element_size);
    arena_release(module->scratch, mark);
}

static Weight *intern_weight(Kernel *kernel, const Value *value, const Packing *packing, int64_t bytes) {
    Module *module = kernel->module;
    size_t key_size = offsetof(Packing, axes) + (size_t)packing->count * sizeof packing->axes[0];
    Weight *weight = map_get(kernel->weights, packing, key_size);
    if (weight) return weight;
    weight = NEW(module->arena, Weight);
    size_t alignment = (size_t)larger(module->traits.vector_bytes, 8);
    *weight = (Weight){
        value, module_add_global(module, module_fresh_name(module, "weights"), LINKAGE_LOCAL, (size_t)bytes, alignment),
        (size_t)bytes, *packing};
    weight->global->produce = produce;
    weight->global->recipe = weight;
    map_set(kernel->weights, &weight->packing, key_size, weight);
    if (packing->lanes > 1) map_set(kernel->weights, &weight->packing.value, sizeof packing->value, weight);
    return weight;
}

int64_t earlier_panel_width(const Kernel *kernel, size_t stream) {
    const Storage *storage = kernel->streams[stream].storage;
    if (storage->kind != STORAGE_KNOWN || value_is(storage->value, OP_CONST)) return 0;
    const Weight *weight = map_get(kernel->weights, &(int64_t){storage->value->mark}, sizeof(int64_t));
    return weight && weight->packing.lanes == kernel->lanes ? weight->packing.width : 0;
}

// A `width` of 0 asks for no panels.
static void pack(Kernel *kernel, size_t index, const Axis *axes, size_t count, size_t first_inner, int64_t width) {
    Stream *stream = &kernel->streams[index];
    const Value *value = stream->storage->value;
    Packing packing = {.value = value->mark,
                       .offset = stream->offset,
                       .lanes = width ? kernel->lanes : 1,
                       .parts = stream->parts,
                       .part_distance = stream->part_distance};
    int64_t *strides[MAX_PACKED_AXES], unused;
    for (size_t i = 0; i < count; i++) {
        if (!axes[i].strides[index] && !(width && i + 1 == count)) continue;
        strides[packing.count] = &axes[i].strides[index];
        packing.axes[packing.count].size = axes[i].size;
        packing.axes[packing.count++].stride = axes[i].strides[index];
        packing.first_inner += i < first_inner;
    }
    if (!packing.count) {
        strides[0] = &unused;
        packing.axes[packing.count++].size = 1;
    }
    int64_t last = packing.count - 1, columns = packing.axes[last].size,
            bytes = (int64_t)element_bytes(stream->element);
    packing.width = width ? width : columns;
    *strides[last] = bytes;
    int64_t panel_bytes = bytes * packing.width;
    bytes *= round_up(columns, packing.lanes);
    for (int64_t i = last; i--;) {
        *strides[i] = i < packing.first_inner ? bytes : panel_bytes;
        bytes *= packing.axes[i].size;
        panel_bytes *= packing.axes[i].size;
    }
    stream->is_aligned = packing.lanes * *strides[last] == kernel->module->traits.vector_bytes;
    stream->weight = intern_weight(kernel, value, &packing, bytes);
    stream->offset = 0;
}

void keep_stream_layout(Kernel *kernel, size_t index) {
    Stream *stream = &kernel->streams[index];
    if (stream->storage->kind != STORAGE_KNOWN) return;
    int64_t offset = stream->offset;
    Axis all = axis_create(kernel, stream->storage->type->element_count);
    axis_set_stride(kernel, all, index, 1);
    stream->offset = 0;
    pack(kernel, index, &all, 1, 0, 0);
    stream->offset = offset;
}

void pack_stream_in_panels(Kernel *kernel, size_t stream, const Axis *axes, size_t count, size_t first_inner,
                           int64_t width) {
    pack(kernel, stream, axes, count, first_inner, width);
}

void pack_other_streams(Kernel *kernel, const Axis *axes, size_t count) {
    for (size_t i = 0; i < kernel->stream_count; i++) {
        const Stream *stream = &kernel->streams[i];
        if (stream->storage && stream->storage->kind == STORAGE_KNOWN && !stream->weight)
            pack(kernel, i, axes, count, 0, 0);
    }
}
