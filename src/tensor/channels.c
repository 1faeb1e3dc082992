// Restates the ops between convolutions with their axes in the convolutions' order.
//
// A network whose channels come last, or whose images have one row, arrives with transposes and reshapes around every
// `conv` and `window`. These cost nothing themselves, but they hide each op from the rules about its neighbours.
//
// So each value gets a frame: the place that each of its axes has in a convolution nearby. Frames start at the operand
// and the result of a convolution, pass the views next to it, and spread backward and then forward through the ops that
// treat all axes alike. Each of these is rebuilt in its frame, between views that cancel those of its neighbours.
#include "ir/tensor_builder.h"
#include "ir/tensor_shape.h"
#include "tensor/contractions.h"
#include "tensor/passes.h"

enum { MAX_VIEWS = 8, NOWHERE = -1 };

// An axis of the frame that is no axis's place has size 1.
typedef struct Frame {
    int rank; // 0 if there is none
    int places[MAX_RANK];
    bool adjacent; // only views stand between the value and the convolution
} Frame;

static bool slides(const Value *value) {
    return (value_is(value, OP_CONV) && !correlates_images(value)) || value_is(value, OP_WINDOW);
}

static Frame plain_frame(const Value *x) {
    Frame frame = {.rank = tensor_rank(x), .adjacent = true};
    for (int axis = 0; axis < frame.rank; axis++) frame.places[axis] = axis;
    return frame;
}

static bool is_plain(const Frame *frame, const Value *x) {
    for (int axis = 0; axis < tensor_rank(x); axis++)
        if (frame->places[axis] != axis) return false;
    return frame->rank == tensor_rank(x);
}

static bool is_complete(const Frame *frame, const Value *x) {
    for (int axis = 0; axis < tensor_rank(x); axis++)
        if (frame->places[axis] == NOWHERE) return false;
    return true;
}

// How many of its first operands have the op's own axes, if the op can work in any frame.
static size_t framed_operands(const Value *value) {
    if (value->known || value->type->kind != TYPE_TENSOR || !value->type->element_count) return 0;
    if (value_has(value, OP_FLAG_ELEMENTWISE) || value_is(value, OP_CONCAT)) return value->operand_count;
    return value_is(value, OP_PAD) || value_is(value, OP_SLICE) ||
           (value_is(value, OP_GATHER) && tensor_rank(operand(value, 1)) == 1);
}

// Carries a frame across a transpose, or a reshape that only adds and drops axes of size 1. A new one has no place.
static bool cross_view(const Value *view, bool forward, Frame *frame) {
    if (view->known || !(value_is(view, OP_TRANSPOSE) || value_is(view, OP_RESHAPE))) return false;
    const Value *from = forward ? operand(view, 0) : view, *to = forward ? view : operand(view, 0);
    Frame crossed = *frame;
    for (int axis = 0, next = 0; axis < tensor_rank(to); axis++) {
        if (value_is(view, OP_TRANSPOSE)) {
            int64_t source = view->attributes[TRANSPOSE_PERMUTATION].list->items[axis];
            crossed.places[forward ? axis : source] = frame->places[forward ? source : axis];
            continue;
        }
        int64_t size = tensor_dimension(to, axis);
        while (size != 1 && next < tensor_rank(from) && tensor_dimension(from, next) == 1) next++;
        bool matches = next < tensor_rank(from) && tensor_dimension(from, next) == size;
        if (!size || (!matches && size != 1)) return false;
        crossed.places[axis] = matches ? frame->places[next++] : NOWHERE;
    }
    *frame = crossed;
    return true;
}

// ---- Finding frames

static void offer(Frame *frames, const Value *value, Frame frame) {
    if (!value->known && !frames[value->id].rank && is_complete(&frame, value)) frames[value->id] = frame;
}

static void spread_backward(Frame *frames, const Value *value) {
    Frame frame = frames[value->id];
    if (slides(value)) {
        offer(frames, operand(value, 0), plain_frame(value));
    } else if (frame.adjacent && cross_view(value, false, &frame)) {
        offer(frames, operand(value, 0), frame);
    } else if (frame.rank && !is_plain(&frame, value)) {
        frame.adjacent = false;
        for (size_t i = 0; i < framed_operands(value); i++) offer(frames, operand(value, i), frame);
    }
}

static void spread_forward(Frame *frames, const Value *value) {
    if (slides(value)) {
        frames[value->id] = plain_frame(value);
    } else if (framed_operands(value)) {
        for (size_t i = 0; i < framed_operands(value); i++) {
            Frame frame = frames[operand(value, i)->id];
            if (frame.rank && !is_plain(&frame, value)) offer(frames, value, frame);
        }
        frames[value->id].adjacent = false;
    } else if (value->operand_count) {
        Frame frame = frames[operand(value, 0)->id];
        if (frame.adjacent && cross_view(value, true, &frame)) offer(frames, value, frame);
    }
}

// ---- Rebuilding

// A number for each axis of the frame, from one for each axis of `x`.
static Shape in_frame(const Frame *frame, const Value *x, const int64_t *numbers, int64_t otherwise) {
    Shape result = {.rank = frame->rank};
    for (int axis = 0; axis < result.rank; axis++) result.sizes[axis] = otherwise;
    for (int axis = 0; axis < tensor_rank(x); axis++)
        if (frame->places[axis] != NOWHERE) result.sizes[frame->places[axis]] = numbers[axis];
    return result;
}

// Transposes `x` so that the places of its axes ascend, and lists those.
static Value *sort_axes(Builder *builder, Value *x, const Frame *frame, int64_t *places) {
    int64_t order[MAX_RANK];
    int count = 0;
    for (int place = NOWHERE; place < frame->rank; place++)
        for (int axis = 0; axis < tensor_rank(x); axis++) {
            if (frame->places[axis] != place) continue;
            places[count] = place;
            order[count++] = axis;
        }
    return tensor_transpose(builder, x, order);
}

static bool is_in_order(const Value *x, const Frame *frame) {
    for (int axis = 0, last = NOWHERE; axis < tensor_rank(x); axis++) {
        if (tensor_dimension(x, axis) == 1) continue;
        if (frame->places[axis] < last) return false;
        last = frame->places[axis];
    }
    return true;
}

static Value *enter_frame(Builder *builder, Value *x, Frame frame) {
    Shape shape = in_frame(&frame, x, x->type->shape->items, 1);
    for (int i = 0; i < MAX_VIEWS && cross_view(x, false, &frame); i++) x = operand(x, 0);
    int64_t places[MAX_RANK];
    if (value_is(x, OP_BROADCAST) && is_complete(&frame, x)) {
        const List *axes = x->attributes[BROADCAST_AXES].list;
        Frame inner = frame;
        for (size_t i = 0; i < axes->count; i++) inner.places[i] = frame.places[axes->items[i]];
        x = sort_axes(builder, operand(x, 0), &inner, places);
        return tensor_broadcast(builder, x, places, shape.sizes, shape.rank);
    }
    if (!is_in_order(x, &frame)) x = sort_axes(builder, x, &frame, places);
    return tensor_reshape(builder, x, shape.sizes, shape.rank);
}

// Gives `y` the axes of `like` again.
static Value *leave_frame(Builder *builder, Value *y, const Frame *frame, const Value *like) {
    int64_t order[MAX_RANK] = {0}, sizes[MAX_RANK];
    for (int axis = 0; axis < tensor_rank(like); axis++) {
        for (int other = 0; other < tensor_rank(like); other++)
            order[axis] += frame->places[other] < frame->places[axis];
        sizes[order[axis]] = tensor_dimension(like, axis);
    }
    return tensor_transpose(builder, tensor_reshape(builder, y, sizes, tensor_rank(like)), order);
}

static Attribute list_in_frame(Module *module, const Frame *frame, const Value *value, size_t index,
                               int64_t otherwise) {
    Shape numbers = in_frame(frame, value, value->attributes[index].list->items, otherwise);
    return attribute_list(list_intern(module, numbers.sizes, (size_t)numbers.rank));
}

static void rebuild(Value *value, const Frame *frame) {
    Builder builder = builder_before(value);
    Module *module = builder_module(&builder);
    Value **operands = NEW_ARRAY(module->scratch, Value *, value->operand_count);
    for (size_t i = 0, framed = framed_operands(value); i < value->operand_count; i++)
        operands[i] = i < framed ? enter_frame(&builder, operand(value, i), *frame) : operand(value, i);
    Attribute attributes[2] = {0};
    if (value_is(value, OP_CONCAT) || value_is(value, OP_GATHER)) {
        attributes[0] = attribute_integer(frame->places[value->attributes[0].integer]);
    } else if (value_is(value, OP_PAD) || value_is(value, OP_SLICE)) {
        attributes[0] = list_in_frame(module, frame, value, 0, 0);
        attributes[1] = list_in_frame(module, frame, value, 1, value_is(value, OP_SLICE));
    }
    Shape shape = in_frame(frame, value, value->type->shape->items, 1);
    const Type *type = type_tensor(module, value->type->element, shape.sizes, shape.rank);
    Value *y = build(&builder, value->op->code, type, operands, value->operand_count, attributes);
    value_replace(value, leave_frame(&builder, y, frame, value));
    value_remove(value);
}

void put_channels_first(Function *function) {
    Frame *frames = NEW_ARRAY(function->module->scratch, Frame, function->value_count);
    EACH_VALUE_BACKWARD (value, function->first) spread_backward(frames, value);
    EACH_VALUE (value, function->first) spread_forward(frames, value);
    EACH_VALUE (value, function->first) {
        const Frame *frame = &frames[value->id];
        if (slides(value)) {
            Builder builder = builder_before(value);
            use_set(&value->operands[0], enter_frame(&builder, operand(value, 0), *frame));
        } else if (frame->rank && framed_operands(value) && !is_plain(frame, value)) {
            rebuild(value, frame);
        }
    }
    // The views that have cancelled must not count as uses.
    EACH_VALUE_BACKWARD (value, function->first)
        if (!value->uses && value_has(value, OP_FLAG_VIEW)) value_remove(value);
}
