#include "kernel/contraction.h"

#include "base/integer.h"
#include "tensor/integer_products.h"

int64_t border_first_tap(const Border *border, int64_t p) {
    return larger(0, divide_up(border->low - p * border->stride, border->dilation));
}

int64_t border_end_tap(const Border *border, int64_t p) {
    return smaller(border->taps, divide_up(border->size + border->low - p * border->stride, border->dilation));
}

static void set_strides(const Contraction *contraction, Axis axis, int64_t input, int64_t weights) {
    if (axis.size == 1) return;
    axis_set_stride(contraction->kernel, axis, contraction->input, input);
    if (contraction->has_weights) axis_set_stride(contraction->kernel, axis, contraction->weights, weights);
}

static void add_tap(Contraction *contraction, int64_t size, int64_t input, int64_t weights, Border *border) {
    Axis tap = axis_create(contraction->kernel, size);
    set_strides(contraction, tap, input, weights);
    tap.border = border;
    ARRAY_PUSH(contraction->kernel->arena, &contraction->taps, tap);
}

static void describe_matmul(Contraction *contraction, const Value *matmul, const View *input, const View *weights) {
    Kernel *kernel = contraction->kernel;
    int rank = type_rank(matmul->type), side = (int)matmul_vector_operand(matmul);
    int column = rank - 2 + side, row = rank - 1 - side;
    for (int index = 0; index < rank; index++) {
        Axis axis = axis_of_domain(kernel, index);
        set_strides(contraction, axis, index == column ? 0 : input->strides[index],
                    index == row ? 0 : weights->strides[index]);
        if (index == column)
            contraction->column = axis;
        else
            ARRAY_PUSH(kernel->arena, &contraction->outer, axis);
    }
    add_tap(contraction, type_dimension(operand(matmul, 0)->type, rank - 1), input->strides[column],
            weights->strides[row], NULL);
}

static void describe_spatial_axes(Contraction *contraction, const Value *value, const View *input,
                                  const View *weights) {
    Kernel *kernel = contraction->kernel;
    Sliding sliding = sliding_of(value);
    for (int index = 2; index < type_rank(value->type); index++) {
        Border *border = NEW(kernel->arena, Border);
        *border = (Border){
            .stride = sliding.strides[index - 2],
            .dilation = sliding.dilations[index - 2],
            .low = sliding.low[index - 2],
            .size = type_dimension(operand(value, 0)->type, index),
            .taps = window_sizes_of(value)[index - 2],
        };
        Axis axis = axis_of_domain(kernel, index);
        set_strides(contraction, axis, border->stride * input->strides[index], 0);
        if (border->low || border_end_tap(border, axis.size - 1) < border->taps) axis.border = border;
        Stream *stream = &kernel->streams[contraction->input];
        stream->offset -= border->low * input->strides[index] * (int64_t)element_bytes(stream->element);
        ARRAY_PUSH(kernel->arena, &contraction->outer, axis);
        add_tap(contraction, border->taps, border->dilation * input->strides[index], weights->strides[index],
                axis.border);
    }
}

// A window is a convolution with one group for each channel, and without weights.
static void describe_sliding(Contraction *contraction, const Value *value, const View *input, const View *weights) {
    Kernel *kernel = contraction->kernel;
    Axis batch = axis_of_domain(kernel, 0), channels = axis_of_domain(kernel, 1);
    int64_t group_count = contraction->has_weights ? value->attributes[CONV_GROUPS].integer : channels.size;
    int64_t inputs = type_dimension(operand(value, 0)->type, 1) / group_count, outputs = channels.size / group_count;
    Axis groups = axis_scaled(kernel, channels, outputs, group_count),
         members = axis_scaled(kernel, channels, outputs > 1, outputs);
    set_strides(contraction, batch, input->strides[0], 0);
    set_strides(contraction, groups, inputs * input->strides[1], outputs * weights->strides[0]);
    set_strides(contraction, members, 0, weights->strides[0]);
    contraction->column = outputs == 1 ? groups : members;
    ARRAY_PUSH(kernel->arena, &contraction->outer, outputs == 1 ? members : groups);
    ARRAY_PUSH(kernel->arena, &contraction->outer, batch);
    describe_spatial_axes(contraction, value, input, weights);
    add_tap(contraction, inputs, input->strides[1], weights->strides[1], NULL);
}

static size_t add_operand(Kernel *kernel, const View *view, const Value *value) {
    size_t stream = kernel_add_stream(kernel, view, view->storage->type->element);
    kernel->streams[stream].loaded_as = value->type->element;
    return stream;
}

// Takes several steps of the sum at once, where inputs that lie side by side meet known i8 weights: two of i16, four
// of i8, or four of u8 if the weights suit that.
static void pack_steps(Contraction *contraction) {
    Kernel *kernel = contraction->kernel;
    Stream *input = &kernel->streams[contraction->input], *weights = &kernel->streams[contraction->weights];
    Axis *tap = &ARRAY_LAST(&contraction->taps);
    const Traits *traits = &kernel->module->traits;
    bool mixed = input->element == ELEMENT_U8 && traits->has_byte_dots;
    bool bytes = mixed || (input->element == ELEMENT_I8 && traits->has_signed_dots);
    int parts = bytes ? 4 : input->element == ELEMENT_I16 ? 2 : 0;
    if (!parts || kernel->module->traits.lacks_dots || !contraction->has_weights || kernel->lanes == 1 ||
        contraction_has_vector_input(contraction) || input->loaded_as != ELEMENT_I32 ||
        input->storage->kind == STORAGE_KNOWN || weights->element != ELEMENT_I8 ||
        weights->storage->kind != STORAGE_KNOWN || tap->border || tap->size % parts ||
        tap->strides[contraction->input] != 4 / parts || !tap->strides[contraction->weights] ||
        (mixed && !suits_byte_dots(traits, weights->storage->value)))
        return;
    input->parts = weights->parts = parts;
    input->element = ELEMENT_I32;
    weights->part_distance = tap->strides[contraction->weights];
    weights->element = parts == 2 ? ELEMENT_I16 : ELEMENT_I32;
    *tap = axis_scaled(kernel, *tap, parts, tap->size / parts);
}

static int count_steps_per_load(const Contraction *contraction) {
    const Kernel *kernel = contraction->kernel;
    const Stream *input = &kernel->streams[contraction->input];
    Axis tap = ARRAY_LAST(&contraction->taps);
    bool multiplies = contraction->has_weights && (input->parts == 4 || element_is_float(input->element));
    bool side_by_side = input->element == input->loaded_as && !tap.border && tap.size >= kernel->lanes &&
                        tap.strides[contraction->input] == (int64_t)element_bytes(input->element) &&
                        element_bits(input->element) >= 32 && input->storage->kind != STORAGE_KNOWN;
    return kernel->module->traits.has_lane_factors && multiplies && side_by_side &&
                   !contraction_has_vector_input(contraction)
               ? kernel->lanes
               : 1;
}

Contraction contraction_describe(Kernel *kernel) {
    const Group *group = kernel->group;
    const Value *value = group->members.items[0].value;
    Contraction contraction = {.kernel = kernel, .has_weights = !value_is(value, OP_WINDOW)};
    contraction.combine = contraction.has_weights ? OP_ADD : (Opcode)value->attributes[WINDOW_COMBINE].integer;
    size_t side = value_is(value, OP_MATMUL) ? matmul_vector_operand(value) : 1;
    const View *input = &group->sources[1 - side], *weights = &group->sources[side];
    contraction.input = add_operand(kernel, input, value);
    if (contraction.has_weights) contraction.weights = add_operand(kernel, weights, value);
    (value_is(value, OP_MATMUL) ? describe_matmul : describe_sliding)(&contraction, value, input, weights);

    axes_merge(kernel, &contraction.outer);
    axes_merge(kernel, &contraction.taps);
    // One more outer axis lets a tile have a single row where the weights move along all the others.
    ARRAY_PUSH(kernel->arena, &contraction.outer, axis_create(kernel, 1));
    if (!contraction.taps.count) add_tap(&contraction, 1, 0, 0, NULL);
    kernel->lanes = kernel_lanes_for(kernel, contraction.column.size);
    kernel->lane_strides = contraction.column.strides;
    pack_steps(&contraction);
    contraction.steps_per_load = count_steps_per_load(&contraction);
    return contraction;
}
