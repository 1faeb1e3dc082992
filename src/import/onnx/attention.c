// Attention and rotary embeddings, which both work on [batch, head, position, feature].
#include "import/lower/math.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "ir/scalar.h"

#include <inttypes.h>

enum { BATCH, HEAD, POSITION, FEATURE };
enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
// The values of `qk_matmul_output_mode`.
enum { AFTER_PRODUCT, AFTER_MASK, AFTER_CAP, AFTER_SOFTMAX };

// An input of rank 3 is [batch, position, head * feature], and the attribute `name` counts its heads.
static Value *split_heads(const Node *node, size_t index, const char *name) {
    Value *x = node_input(node, index);
    if (tensor_rank(x) == 4) return x;
    if (tensor_rank(x) != 3)
        session_fail(node->session, "input %zu is %s, and must have 3 or 4 axes", index, lower_type_text(x));
    int64_t heads = node_required_integer(node, name), width = tensor_dimension(x, 2);
    if (heads <= 0 || width % heads)
        session_fail(node->session, "%s does not make %" PRId64 " heads", lower_type_text(x), heads);
    return lower_move_axis(node->builder, lower_split_axis(node->builder, x, 2, heads, width / heads), 2, HEAD);
}

// Gives a result the type and the arrangement of the first input.
static Value *join_heads(const Node *node, Value *y) {
    const Value *like = node_input(node, 0);
    y = tensor_convert(node->builder, y, like->type->element);
    return tensor_rank(like) == 4 ? y : lower_merge_axes(node->builder, lower_move_axis(node->builder, y, HEAD, 2), 2);
}

// ---- Attention

// The keys or the values, after the past ones. The output of the same number is the next call's past.
static Value *with_past(const Node *node, size_t index, size_t past_index) {
    Value *x = split_heads(node, index, "kv_num_heads"), *past = node_optional_input(node, past_index);
    if (past) x = tensor_concat(node->builder, (Value *[]){past, x}, 2, POSITION);
    node_set_output(node, index, x);
    return x;
}

// The heads of `x` that share a head of `y` are just more rows, so `y` is never repeated.
static Value *multiply_heads(const Node *node, Value *x, Value *y) {
    Builder *builder = node->builder;
    Shape shape = shape_of(x->type), grouped = shape;
    int64_t groups = tensor_dimension(y, HEAD);
    if (!groups || shape.sizes[HEAD] % groups)
        session_fail(node->session, "%" PRId64 " query heads cannot share %" PRId64 " heads", shape.sizes[HEAD],
                     groups);
    grouped.sizes[HEAD] = groups;
    grouped.sizes[POSITION] *= shape.sizes[HEAD] / groups;
    shape.sizes[FEATURE] = tensor_dimension(y, FEATURE);
    y = tensor_convert(builder, y, x->type->element);
    return lower_reshape(builder, tensor_matmul(builder, lower_reshape(builder, x, grouped), y), shape);
}

// A mask of bools says which scores count, and any other is added to them. Keys beyond its end do not count.
static Value *apply_mask(Builder *builder, Value *scores, Value *mask) {
    Element element = scores->type->element;
    Value *never = lower_number(builder, element, -LOWER_INFINITY);
    if (mask->type->element == ELEMENT_BOOL)
        mask = lower_select(builder, mask, lower_number(builder, element, 0), never);
    mask = tensor_convert(builder, mask, element);
    int last = tensor_rank(mask) - 1;
    if (last >= 0 && tensor_dimension(mask, last) < tensor_dimension(scores, FEATURE)) {
        int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
        high[last] = tensor_dimension(scores, FEATURE) - tensor_dimension(mask, last);
        mask = tensor_pad(builder, mask, never, low, high);
    }
    return tensor_binary(builder, OP_ADD, scores, lower_expand(builder, mask, shape_of(scores->type)));
}

static Value *apply_masks(const Node *node, Value *scores) {
    Builder *builder = node->builder;
    Value *mask = node_optional_input(node, MASK), *past = node_optional_input(node, PAST_KEY);
    Value *counts = node_optional_input(node, KEY_COUNTS);
    int64_t keys = tensor_dimension(scores, FEATURE);
    // Only from opset 24 may a mask be short. Before, one column stands for all keys.
    if (mask && node->opset < 24 && tensor_rank(mask) && tensor_dimension(mask, tensor_rank(mask) - 1) == 1)
        mask = lower_expand(builder, mask, shape_of(scores->type));
    if (mask) scores = apply_mask(builder, scores, mask);
    if (node_integer(node, "is_causal", 0)) {
        Shape plane = {2, {tensor_dimension(scores, POSITION), keys}};
        Value *latest = lower_positions(builder, ELEMENT_I32, 0, plane);
        if (past) latest = lower_with_number(builder, OP_ADD, latest, (double)tensor_dimension(past, POSITION));
        Value *positions = lower_positions(builder, ELEMENT_I32, 1, plane);
        scores = apply_mask(builder, scores, tensor_binary(builder, OP_LE, positions, latest));
    }
    if (counts) {
        Shape rows = {4, {tensor_dimension(scores, BATCH), 1, 1, keys}};
        Value *positions = lower_positions(builder, counts->type->element, FEATURE, rows);
        scores = apply_mask(builder, scores, lower_with_vector(builder, OP_LT, positions, counts, BATCH));
    }
    return scores;
}

Value *onnx_attention(const Node *node) {
    Builder *builder = node->builder;
    Value *queries = split_heads(node, QUERY, "q_num_heads");
    Value *keys = with_past(node, KEY, PAST_KEY), *values = with_past(node, VALUE, PAST_VALUE);
    Element element = queries->type->element, precision;
    int64_t mode = node_integer(node, "qk_matmul_output_mode", AFTER_PRODUCT);
    if (mode < AFTER_PRODUCT || mode > AFTER_SOFTMAX)
        session_fail(node->session, "'qk_matmul_output_mode' cannot be %" PRId64, mode);
    Scalar features = scalar_from_integer(ELEMENT_F64, tensor_dimension(queries, FEATURE));
    double scale = node_float(node, "scale", 1 / scalar_to_double(scalar_sqrt(features)));
    double cap = node_float(node, "softcap", 0);

    Value *stages[AFTER_SOFTMAX + 1];
    queries = lower_widen(builder, queries);
    Value *scores = multiply_heads(node, queries, lower_move_axis(builder, keys, FEATURE, POSITION));
    stages[AFTER_PRODUCT] = scores = lower_scale(builder, scores, scale);
    stages[AFTER_MASK] = scores = apply_masks(node, scores);
    if (cap > 0)
        scores = lower_scale(builder, tensor_unary(builder, OP_TANH, lower_scale(builder, scores, 1 / cap)), cap);
    stages[AFTER_CAP] = scores;
    // The scores are f32 at the least, which serves for any lower precision.
    if (onnx_type_element(node_integer(node, "softmax_precision", 1), &precision) && precision == ELEMENT_F64)
        scores = tensor_convert(builder, scores, precision);
    scores = lower_softmax(builder, scores, FEATURE, false);
    stages[AFTER_SOFTMAX] = scores = tensor_convert(builder, scores, queries->type->element);
    node_set_output(node, 3, tensor_convert(builder, stages[mode], element));
    return join_heads(node, multiply_heads(node, scores, values));
}

// ---- RotaryEmbedding

// The cosines or the sines, in the shape of `like`.
static Value *rotation(const Node *node, size_t index, const Value *like) {
    Builder *builder = node->builder;
    Value *table = node_input_of_rank(node, index, 2), *positions = node_optional_input(node, 3);
    if (positions) table = tensor_gather(builder, table, positions, 0);
    if (tensor_rank(table) != 3 || tensor_dimension(table, 2) != tensor_dimension(like, FEATURE))
        session_fail(node->session, "input %zu gives %s, and not an angle for each pair of features at each position",
                     index, lower_type_text(table));
    table = lower_split_axis(builder, lower_widen(builder, table), 1, 1, tensor_dimension(table, 1));
    return lower_expand(builder, table, shape_of(like->type));
}

static Value *combine_products(Builder *builder, Opcode code, Value *a, Value *b, Value *c, Value *d) {
    Value *left = tensor_binary(builder, OP_MUL, a, b);
    return tensor_binary(builder, code, left, tensor_binary(builder, OP_MUL, c, d));
}

Value *onnx_rotary_embedding(const Node *node) {
    Builder *builder = node->builder;
    Value *x = lower_widen(builder, split_heads(node, 0, "num_heads"));
    int64_t features = tensor_dimension(x, FEATURE), rotated = node_integer(node, "rotary_embedding_dim", 0);
    if (!rotated) rotated = features;
    if (rotated < 0 || rotated > features || rotated % 2)
        session_fail(node->session, "it cannot rotate %" PRId64 " of %" PRId64 " features in pairs", rotated, features);
    bool interleaved = node_integer(node, "interleaved", 0);
    int64_t pairs = rotated / 2, step = interleaved ? 2 : 1;
    Value *real = lower_slice_along(builder, x, FEATURE, 0, step, pairs);
    Value *imaginary = lower_slice_along(builder, x, FEATURE, interleaved ? 1 : pairs, step, pairs);
    Value *cosines = rotation(node, 1, real), *sines = rotation(node, 2, real), *parts[2];
    parts[0] = combine_products(builder, OP_SUB, cosines, real, sines, imaginary);
    parts[1] = combine_products(builder, OP_ADD, sines, real, cosines, imaginary);
    parts[0] = interleaved ? lower_merge_axes(builder, lower_stack(builder, parts, 2, FEATURE + 1), FEATURE)
                           : tensor_concat(builder, parts, 2, FEATURE);
    if (rotated == features) return join_heads(node, parts[0]);
    parts[1] = lower_part(builder, x, FEATURE, rotated, features - rotated);
    return join_heads(node, tensor_concat(builder, parts, 2, FEATURE));
}
