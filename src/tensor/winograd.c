// Rewrites a dense convolution so that it needs fewer multiplications, where a cost model says that this pays.
//
// Along one axis, `m` outputs of a window of `r` taps are the transpose of a product of two polynomials. That product
// follows from its values at `m + r - 1` points, at one multiplication each. So the input is cut into overlapping
// tiles, tiles and weights are transformed to the points, each point sums over the channels on its own, and the sums
// are transformed back. Several axes nest.
//
// All of it is said in other primitives. Each place of a tile is a strided slice of the padded input, a transform is
// element-wise arithmetic on those that fuses into one kernel, and the sums are one matmul with a batch for each point.
#include "base/integer.h"
#include "import/lower/lower.h"
#include "ir/control_flow.h"
#include "ir/remark.h"
#include "ir/tensor_builder.h"
#include "ir/tensor_shape.h"
#include "tensor/contractions.h"
#include "tensor/passes.h"

// Rounding errors grow quickly with the number of points.
enum { MAX_AXIS_POINTS = 8, MAX_POINTS = 36, MAX_AXES = 3 };
enum {
    MAX_GROWTH = 4,     // of the weights
    LINE_ELEMENTS = 16, // in a cache line
};

// ---- One axis

// The points come in the order +p, -p for each pair, then zero if their number is even, then infinity. These pairs
// keep the error low, and have so few bits that the transforms of input and output have exact coefficients.
static const double PAIRS[MAX_AXIS_POINTS / 2][MAX_AXIS_POINTS / 2 - 1] = {{0}, {1}, {0.625, 1.5}, {1, 0.5, 2}};

typedef struct Cut {
    int taps, outputs, points; // of one tile
    int64_t tiles;
} Cut;

static int pair_count(Cut cut) { return (cut.points - 1) / 2; }

static double finite_point(Cut cut, int index) {
    return index / 2 < pair_count(cut) ? PAIRS[pair_count(cut)][index / 2] * (index % 2 ? -1 : 1) : 0;
}

static double power(double x, int exponent) {
    double result = 1;
    while (exponent--) result *= x;
    return result;
}

typedef struct Polynomial {
    double coefficients[MAX_AXIS_POINTS];
    int count;
} Polynomial;

// The monic polynomial whose roots are the finite points, but for those from `first` up to `end`.
static Polynomial vanishing_outside(Cut cut, int first, int end) {
    Polynomial product = {{1}, 1};
    for (int i = 0; i < cut.points - 1; i++) {
        if (i >= first && i < end) continue;
        for (int k = product.count++; k >= 0; k--)
            product.coefficients[k] =
                (k ? product.coefficients[k - 1] : 0) - finite_point(cut, i) * product.coefficients[k];
    }
    return product;
}

// What a tap adds to the weight at a point. The divisions of the interpolation are all here, where they cost nothing.
static double tap_share(Cut cut, int point, int tap) {
    if (point == cut.points - 1) return tap == cut.taps - 1;
    double divisor = 1;
    for (int i = 0; i < cut.points - 1; i++)
        if (i != point) divisor *= finite_point(cut, point) - finite_point(cut, i);
    return power(finite_point(cut, point), tap) / divisor;
}

// `sum + factor * x`, where a null sum is zero.
static Value *add_multiple(Builder *builder, Value *sum, double factor, Value *x) {
    if (factor == 0) return sum;
    if (factor == 1) return sum ? build_binary(builder, OP_ADD, sum, x) : x;
    if (factor == -1 && sum) return build_binary(builder, OP_SUB, sum, x);
    Value *number = build_bits(builder, x->type, scalar_from_double(ELEMENT_F32, factor).bits);
    if (sum && builder_module(builder)->traits.has_fma) return build_ternary(builder, OP_FMA, x, number, sum);
    return add_multiple(builder, sum, 1, build_binary(builder, OP_MUL, x, number));
}

static Value *weighted_sum(Builder *builder, Polynomial weights, Value *const *terms) {
    Value *sum = NULL;
    for (int i = weights.count; i--;) sum = add_multiple(builder, sum, weights.coefficients[i], terms[i]);
    return sum;
}

typedef void Transform(Builder *builder, Cut cut, Value *const *from, Value **to);

// A point's value weighs the inputs by the polynomial that vanishes at all others. A pair shares most of that.
static void inputs_to_points(Builder *builder, Cut cut, Value *const *inputs, Value **points) {
    int paired = 2 * pair_count(cut);
    for (int i = 0; i < paired; i += 2) {
        Polynomial shared = vanishing_outside(cut, i, i + 2);
        Value *low = weighted_sum(builder, shared, inputs), *high = weighted_sum(builder, shared, inputs + 1);
        for (int k = i; k < i + 2; k++) points[k] = add_multiple(builder, high, finite_point(cut, k), low);
    }
    for (int i = paired; i < cut.points; i++)
        points[i] = weighted_sum(builder, vanishing_outside(cut, i, i + 1), inputs);
}

// Output `i` weighs each point by its `i`th power, so it needs only the sum or the difference of a pair.
static void points_to_outputs(Builder *builder, Cut cut, Value *const *points, Value **outputs) {
    int paired = 2 * pair_count(cut);
    for (int i = 0; i < cut.outputs; i++) outputs[i] = NULL;
    outputs[cut.outputs - 1] = points[cut.points - 1];
    if (cut.points % 2 == 0) outputs[0] = add_multiple(builder, outputs[0], 1, points[paired]);
    for (int k = 0; k < paired; k += 2) {
        for (int parity = 0; parity < smaller(2, cut.outputs); parity++) {
            Value *pair = add_multiple(builder, points[k], parity ? -1 : 1, points[k + 1]);
            for (int i = parity; i < cut.outputs; i += 2)
                outputs[i] = add_multiple(builder, outputs[i], power(finite_point(cut, k), i), pair);
        }
    }
}

// The transpose of that, for a gradient.
static void outputs_to_points(Builder *builder, Cut cut, Value *const *outputs, Value **points) {
    int paired = 2 * pair_count(cut);
    points[paired] = outputs[0];
    points[cut.points - 1] = outputs[cut.outputs - 1];
    for (int k = 0; k < paired; k += 2) {
        Value *halves[2] = {outputs[0]};
        for (int i = 1; i < cut.outputs; i++)
            halves[i % 2] = add_multiple(builder, halves[i % 2], power(finite_point(cut, k), i), outputs[i]);
        for (int i = 0; i < 2; i++)
            points[k + i] = halves[1] ? add_multiple(builder, halves[0], i ? -1 : 1, halves[1]) : halves[0];
    }
}

// ---- The choice of tiles

typedef struct Plan {
    int axes;
    Cut cuts[MAX_AXES];
    int64_t taps, points, tiles; // over all axes; the tiles of one band, in the whole batch
    int64_t bands;               // of the first axis
} Plan;

enum {
    WEIGHT_BYTES_PER_CYCLE = 5, // a model's weights outgrow the caches, and each is read once in a run
    TRANSFORM_CYCLES = 5,       // for one vector at one point
    TILE_STEPS = 8,             // what it costs to start and store a sum, in steps of it
    BAND_CACHES = 4,            // the transformed tensors of a band, in sizes of the outer cache
    FEWEST_BAND_TILES = 24,     // each band fetches all weights
    SETUP_CYCLES = 50000,       // a smaller gain is not worth the code
};

static int64_t lanes_of(const Traits *traits) { return larger(traits->vector_bytes / (int)sizeof(float), 1); }

// Of `matrices` products of `rows` by `depth` inputs with weights. The shorter of arithmetic and fetching mostly hides.
static double product_cycles(const Traits *traits, int64_t matrices, int64_t rows, int64_t depth, int64_t columns) {
    double vectors = (double)matrices * (double)divide_up(columns, lanes_of(traits));
    double arithmetic = vectors * (double)rows * (double)(depth + TILE_STEPS) / traits->fmas_per_cycle;
    double fetching = vectors * (double)(depth * lanes_of(traits)) * sizeof(float) / WEIGHT_BYTES_PER_CYCLE;
    return arithmetic > fetching ? arithmetic + fetching / 8 : fetching + arithmetic / 8;
}

static double plan_cycles(const Traits *traits, const Plan *plan, int64_t inputs, int64_t outputs) {
    int64_t lanes = lanes_of(traits), moves = inputs / lanes + inputs % lanes + outputs / lanes + outputs % lanes;
    return product_cycles(traits, plan->points, plan->tiles, inputs, outputs) +
           (double)plan->points * (double)plan->tiles * (double)moves * TRANSFORM_CYCLES + SETUP_CYCLES;
}

// The digits of `choice` give the size of a tile along each axis. Fails if that takes too many points.
static bool make_plan(const Value *conv, int choice, Plan *plan) {
    *plan =
        (Plan){.axes = tensor_rank(conv) - 2, .taps = 1, .points = 1, .tiles = tensor_dimension(conv, 0), .bands = 1};
    for (int axis = 0; axis < plan->axes; axis++, choice /= MAX_AXIS_POINTS) {
        int64_t taps = tensor_dimension(operand(conv, 1), axis + 2), outputs = choice % MAX_AXIS_POINTS + 1;
        if (taps + outputs - 1 > MAX_AXIS_POINTS || (taps == 1 && outputs > 1)) return false;
        Cut cut = {(int)taps, (int)outputs, (int)(taps + outputs - 1),
                   divide_up(tensor_dimension(conv, axis + 2), outputs)};
        plan->cuts[axis] = cut;
        plan->taps *= cut.taps;
        plan->points *= cut.points;
        plan->tiles *= cut.tiles;
    }
    return plan->points <= smaller(MAX_POINTS, MAX_GROWTH * plan->taps);
}

// Fails unless some plan saves an eighth of the time of the direct sum.
static bool choose_plan(const Traits *traits, const Value *conv, bool known_weights, Plan *best) {
    const Value *weights = operand(conv, 1);
    int64_t outputs = tensor_dimension(weights, 0), inputs = tensor_dimension(weights, 1);
    double direct =
        product_cycles(traits, 1, conv->type->element_count / outputs, weights->type->element_count / outputs, outputs);
    double best_cycles = 0.875 * direct;
    int choices = (int)power(MAX_AXIS_POINTS, tensor_rank(conv) - 2);
    *best = (Plan){0};
    for (int choice = 1; choice < choices; choice++) {
        Plan plan;
        if (!make_plan(conv, choice, &plan)) continue;
        double cycles = plan_cycles(traits, &plan, inputs, outputs);
        if (!known_weights) cycles += product_cycles(traits, 1, plan.points, plan.taps, inputs * outputs);
        if (cycles >= best_cycles) continue;
        best_cycles = cycles;
        *best = plan;
    }
    return best->axes;
}

// A large image is worked on in equal bands, so that the transformed tensors stay small and in the cache.
// Of the heights that about fit, the one that leaves the fewest empty rows wins.
static void cut_into_bands(const Traits *traits, const Value *conv, Plan *plan) {
    int64_t channels = tensor_dimension(conv, 1) + tensor_dimension(operand(conv, 0), 1);
    int64_t fitting = BAND_CACHES * (int64_t)traits->level2_bytes / (plan->points * channels * (int64_t)sizeof(float));
    int64_t rows = plan->cuts[0].tiles, row_tiles = plan->tiles / rows;
    int64_t tallest = divide_up(larger(fitting, FEWEST_BAND_TILES), row_tiles), best = tallest;
    bool in_body = conv->block->function->symbol.linkage != LINKAGE_EXPORTED; // which may be nested to the limit
    if (in_body || !operand(conv, 1)->known || tensor_dimension(conv, 0) > 1 || rows <= 2 * tallest) return;
    for (int64_t height = tallest; 2 * height >= tallest; height--)
        if (round_up(rows, height) < round_up(rows, best)) best = height;
    plan->bands = divide_up(rows, best);
    plan->cuts[0].tiles = best;
    plan->tiles = best * row_tiles;
}

// The outputs that whole tiles give along a spatial axis.
static int64_t covered(const Plan *plan, int axis) {
    return (axis ? 1 : plan->bands) * plan->cuts[axis].tiles * plan->cuts[axis].outputs;
}

static bool is_candidate(const Value *value) {
    if (!value_is(value, OP_CONV) || value->known || value->type->element != ELEMENT_F32 ||
        value->attributes[CONV_GROUPS].integer != 1 || is_absorbed(operand(value, 1)) ||
        tensor_rank(value) > 2 + MAX_AXES || !value->type->element_count || !operand(value, 0)->type->element_count)
        return false;
    for (int axis = 0; axis < tensor_rank(value) - 2; axis++)
        if (value->attributes[CONV_STRIDES].list->items[axis] != 1 ||
            value->attributes[CONV_DILATIONS].list->items[axis] != 1)
            return false;
    return true;
}

// ---- The rewrite. Its tensors are [batch, spatial..., channel].

static const int64_t UNIT_STEPS[2 + MAX_AXES] = {1, 1, 1, 1, 1};

// One tensor for each place of a tile, or for each point, in row-major order.
typedef struct Grid {
    Value *items[MAX_POINTS];
    int count;
} Grid;

// From the last axis to the first, so the axes before the current one are always as they came.
static Grid transform_grid(Builder *builder, const Plan *plan, Grid grid, Transform *transform) {
    for (int axis = plan->axes, inner = 1; axis--;) {
        Cut cut = plan->cuts[axis];
        int given = transform == outputs_to_points ? cut.outputs : cut.points, lines = grid.count / given;
        int size = transform == points_to_outputs ? cut.outputs : cut.points;
        Grid next = {.count = lines * size};
        for (int line = 0; line < lines; line++) {
            Value *from[MAX_AXIS_POINTS] = {0}, *to[MAX_AXIS_POINTS] = {0};
            int outer = line / inner, rest = line % inner;
            for (int i = 0; i < given; i++) from[i] = grid.items[(outer * given + i) * inner + rest];
            transform(builder, cut, from, to);
            for (int i = 0; i < size; i++) next.items[(outer * size + i) * inner + rest] = to[i];
        }
        grid = next;
        inner *= size;
    }
    return grid;
}

static Value *pad_with_zeros(Builder *builder, Value *x, const int64_t *low, const int64_t *high) {
    return tensor_pad(builder, x, lower_number(builder, ELEMENT_F32, 0), low, high);
}

// A reshape by way of one axis, which makes layout put the elements in row-major order.
static Value *lay_out_as(Builder *builder, Value *x, Shape shape) {
    return lower_reshape(builder, tensor_reshape(builder, x, &x->type->element_count, 1), shape);
}

// A transform touches all points at once. With an odd number of cache lines between them, they share no cache set.
static Value *stagger_points(Builder *builder, Value *x) {
    int64_t sizes[] = {tensor_dimension(x, 0), x->type->element_count / tensor_dimension(x, 0)}, none[] = {0, 0};
    if (sizes[1] % (2 * LINE_ELEMENTS)) return x;
    Value *rows = tensor_reshape(builder, x, sizes, 2);
    rows = pad_with_zeros(builder, rows, none, (int64_t[]){0, LINE_ELEMENTS});
    return lower_reshape(builder, tensor_slice(builder, rows, none, UNIT_STEPS, sizes), shape_of(x->type));
}

// Pads the input to whole tiles, and gives it from each tap of the first axis on, with as many rows as the output has.
// These views can be cut into bands that do not overlap.
static void shift_input(Builder *builder, const Plan *plan, const Value *conv, Value **shifted) {
    Value *x = lower_move_axis(builder, operand(conv, 0), 1, plan->axes + 1);
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int axis = 1; axis <= plan->axes; axis++) {
        low[axis] = conv->attributes[CONV_LOW].list->items[axis - 1];
        high[axis] = covered(plan, axis - 1) + plan->cuts[axis - 1].taps - 1 - low[axis] - tensor_dimension(x, axis);
    }
    x = pad_with_zeros(builder, x, low, high);
    Shape shape = shape_of(x->type);
    x = lay_out_as(builder, x, shape);
    shape.sizes[1] = covered(plan, 0);
    int tap = 0;
    do {
        shifted[tap] = tensor_slice(builder, x, (int64_t[MAX_RANK]){0, tap}, UNIT_STEPS, shape.sizes);
    } while (++tap < plan->cuts[0].taps);
}

// [point, tile, channel]
static Value *join_points(Builder *builder, const Plan *plan, Grid grid, int64_t channels) {
    int64_t sizes[] = {1, plan->tiles, channels};
    for (int i = 0; i < grid.count; i++) grid.items[i] = tensor_reshape(builder, grid.items[i], sizes, 3);
    return tensor_concat(builder, grid.items, (size_t)grid.count, 0);
}

static Value *transform_input(Builder *builder, const Plan *plan, Value *const *shifted) {
    Shape shape = shape_of(shifted[0]->type);
    Grid grid = {.count = (int)plan->points};
    for (int i = 0; i < grid.count; i++) {
        int64_t starts[MAX_RANK] = {0}, steps[MAX_RANK] = {1};
        steps[plan->axes + 1] = 1;
        for (int axis = plan->axes, rest = i; axis--; rest /= plan->cuts[axis].points) {
            starts[axis + 1] = rest % plan->cuts[axis].points;
            steps[axis + 1] = plan->cuts[axis].outputs;
            shape.sizes[axis + 1] = plan->cuts[axis].tiles;
        }
        int64_t tap = smaller(starts[1], plan->cuts[0].taps - 1);
        starts[1] -= tap;
        grid.items[i] = tensor_slice(builder, shifted[tap], starts, steps, shape.sizes);
    }
    return join_points(builder, plan, transform_grid(builder, plan, grid, inputs_to_points),
                       shape.sizes[shape.rank - 1]);
}

// [point, tap]
static Value *tap_shares(Builder *builder, const Plan *plan) {
    float shares[MAX_POINTS * MAX_POINTS];
    for (int i = 0; i < plan->points * plan->taps; i++) {
        int point = i / (int)plan->taps, tap = i % (int)plan->taps;
        double share = 1;
        for (int axis = plan->axes; axis--;) {
            Cut cut = plan->cuts[axis];
            share *= tap_share(cut, point % cut.points, tap % cut.taps);
            point /= cut.points;
            tap /= cut.taps;
        }
        shares[i] = (float)share;
    }
    const Type *type = type_tensor(builder_module(builder), ELEMENT_F32, (int64_t[]){plan->points, plan->taps}, 2);
    return build_literal_copy(builder, type, shares);
}

// [point, input channel, output channel]
static Value *transform_weights(Builder *builder, const Plan *plan, Value *weights) {
    int64_t outputs = tensor_dimension(weights, 0), inputs = tensor_dimension(weights, 1);
    weights = tensor_reshape(builder, weights, (int64_t[]){outputs, inputs, plan->taps}, 3);
    weights = tensor_transpose(builder, weights, (int64_t[]){2, 1, 0});
    weights = tensor_reshape(builder, weights, (int64_t[]){plan->taps, inputs * outputs}, 2);
    weights = tensor_matmul(builder, tap_shares(builder, plan), weights);
    return tensor_reshape(builder, weights, (int64_t[]){plan->points, inputs, outputs}, 3);
}

// From [point, tile, output channel] to a tensor with two axes for each spatial one: the tile, and the place in it.
static Value *transform_output(Builder *builder, const Plan *plan, Value *sums) {
    int64_t channels = tensor_dimension(sums, 2);
    Shape split = {.rank = 2 * plan->axes + 2, .sizes = {plan->tiles}};
    split.sizes[split.rank - 1] = channels;
    for (int axis = 0; axis < plan->axes; axis++) {
        split.sizes[0] /= split.sizes[2 * axis + 1] = plan->cuts[axis].tiles;
        split.sizes[2 * axis + 2] = 1;
    }
    Grid grid = {.count = (int)plan->points};
    for (int i = 0; i < grid.count; i++) {
        Value *point =
            tensor_slice(builder, sums, (int64_t[]){i, 0, 0}, UNIT_STEPS, (int64_t[]){1, plan->tiles, channels});
        grid.items[i] = tensor_reshape(builder, point, split.sizes, split.rank);
    }
    grid = transform_grid(builder, plan, grid, points_to_outputs);
    for (int axis = plan->axes; axis--;) {
        int size = plan->cuts[axis].outputs;
        grid.count /= size;
        for (int i = 0; i < grid.count; i++)
            grid.items[i] = tensor_concat(builder, &grid.items[i * size], (size_t)size, 2 * axis + 2);
    }
    return grid.items[0];
}

static Value *convolve_band(Builder *builder, const Plan *plan, Value *const *shifted, Value *weights) {
    weights = transform_weights(builder, plan, weights);
    Value *inputs = stagger_points(builder, transform_input(builder, plan, shifted));
    return transform_output(builder, plan, stagger_points(builder, tensor_matmul(builder, inputs, weights)));
}

static Value *convolve_bands(Builder *builder, const Plan *plan, Value **shifted, Value *weights) {
    Shape band = shape_of(shifted[0]->type);
    int64_t sizes[MAX_RANK] = {plan->bands};
    band.sizes[1] /= plan->bands;
    for (int axis = 0; axis < band.rank; axis++) sizes[axis + 1] = band.sizes[axis];
    for (int tap = 0; tap < plan->cuts[0].taps; tap++)
        shifted[tap] = tensor_reshape(builder, shifted[tap], sizes, band.rank + 1);
    Value *trips = lower_number(builder, ELEMENT_I64, (double)plan->bands);
    TensorLoop loop = tensor_loop_begin(builder, trips, NULL, 0, shifted, (size_t)plan->cuts[0].taps);
    Value *result = convolve_band(&loop.body, plan, loop.slices, weights), *stack;
    tensor_loop_end(builder, &loop, NULL, &result, 1, &stack);
    return stack;
}

static Value *rewrite(Builder *builder, const Plan *plan, const Value *conv) {
    Value *shifted[MAX_AXIS_POINTS] = {0};
    shift_input(builder, plan, conv, shifted);
    Value *result = plan->bands > 1 ? convolve_bands(builder, plan, shifted, operand(conv, 1))
                                    : convolve_band(builder, plan, shifted, operand(conv, 1));
    Shape whole = shape_of(conv->type);
    whole.sizes[plan->axes + 1] = tensor_dimension(conv, 1);
    Shape wanted = whole;
    for (int axis = 0; axis < plan->axes; axis++) {
        whole.sizes[axis + 1] = covered(plan, axis);
        wanted.sizes[axis + 1] = tensor_dimension(conv, axis + 2);
    }
    result =
        tensor_slice(builder, lay_out_as(builder, result, whole), (int64_t[MAX_RANK]){0}, UNIT_STEPS, wanted.sizes);
    return lower_move_axis(builder, result, plan->axes + 1, 1);
}

// ---- The gradient of the weights: the same sums at each point, but over the tiles

// From [batch, spatial..., channel] to [point, tile, channel].
static Value *transform_gradient(Builder *builder, const Plan *plan, Value *gradient) {
    int64_t none[MAX_RANK] = {0}, high[MAX_RANK] = {0}, steps[MAX_RANK] = {1};
    Shape shape = shape_of(gradient->type);
    Grid grid = {.count = 1};
    steps[plan->axes + 1] = 1;
    for (int axis = 0; axis < plan->axes; axis++) {
        high[axis + 1] = covered(plan, axis) - shape.sizes[axis + 1];
        shape.sizes[axis + 1] = plan->cuts[axis].tiles;
        steps[axis + 1] = plan->cuts[axis].outputs;
        grid.count *= plan->cuts[axis].outputs;
    }
    gradient = pad_with_zeros(builder, gradient, none, high);
    gradient = lay_out_as(builder, gradient, shape_of(gradient->type));
    int i = 0;
    do {
        int64_t starts[MAX_RANK] = {0};
        for (int axis = plan->axes, rest = i; axis--; rest /= plan->cuts[axis].outputs)
            starts[axis + 1] = rest % plan->cuts[axis].outputs;
        grid.items[i] = tensor_slice(builder, gradient, starts, steps, shape.sizes);
    } while (++i < grid.count);
    return join_points(builder, plan, transform_grid(builder, plan, grid, outputs_to_points),
                       shape.sizes[shape.rank - 1]);
}

// From [channel, 1, batch, spatial...] to [batch, channel, spatial...].
static Value *batch_first(Builder *builder, Value *x) {
    return lower_move_axis(builder, lower_merge_axes(builder, x, 0), 1, 0);
}

// Null if the direct sum is faster. What is built here and left unused is removed later.
static Value *rewrite_gradient(Builder *builder, const Value *conv, Plan *plan) {
    if (tensor_dimension(operand(conv, 0), 2) != tensor_dimension(operand(conv, 1), 2)) return NULL;
    Shape weights = {2, {tensor_dimension(conv, 1), tensor_dimension(conv, 0)}};
    Sliding sliding = {0};
    for (int axis = 0; axis < tensor_rank(conv) - 3; axis++) {
        shape_append(&weights, tensor_dimension(conv, axis + 3));
        sliding.strides[axis] = sliding.dilations[axis] = 1;
        sliding.low[axis] = conv->attributes[CONV_LOW].list->items[axis + 1];
        sliding.high[axis] = conv->attributes[CONV_HIGH].list->items[axis + 1];
    }
    Value *x = batch_first(builder, operand(conv, 0)), *shifted[MAX_AXIS_POINTS] = {0};
    Value *forward =
        tensor_conv(builder, x, lower_expand(builder, lower_number(builder, ELEMENT_F32, 0), weights), 1, &sliding);
    if (!is_candidate(forward) || !choose_plan(&builder_module(builder)->traits, forward, false, plan)) return NULL;
    shift_input(builder, plan, forward, shifted);
    Value *inputs = lower_move_axis(builder, stagger_points(builder, transform_input(builder, plan, shifted)), 1, 2);
    Value *gradient = lower_move_axis(builder, batch_first(builder, operand(conv, 1)), 1, plan->axes + 1);
    Value *sums = tensor_matmul(builder, inputs, stagger_points(builder, transform_gradient(builder, plan, gradient)));
    Value *shares = lower_move_axis(builder, tap_shares(builder, plan), 0, 1);
    sums = tensor_matmul(builder, shares, lower_to_matrix(builder, sums, 1));
    return lower_reshape(builder, lower_move_axis(builder, sums, 0, 1), shape_of(conv->type));
}

// ---- The pass

// Each size would pick its own tiles, and so have its own copy of known weights. A step has its entry's.
// This reads every function, so it is asked as late as can be.
static bool has_several_entries(const Module *module) {
    size_t count = 0;
    for (size_t i = 0; i < module->functions.count && count < 2; i++)
        count += module->functions.items[i]->stage == STAGE_TENSOR &&
                 module->functions.items[i]->symbol.linkage == LINKAGE_EXPORTED && !module->functions.items[i]->is_step;
    return count > 1;
}

void apply_winograd(Function *function) {
    const Module *module = function->module;
    if (!module->relaxed || module->no_winograd) return;
    bool is_first = true;
    EACH_VALUE (conv, function->first) {
        Plan plan;
        Builder builder = builder_before(conv);
        Value *result;
        if (!is_candidate(conv)) continue;
        bool is_gradient = correlates_images(conv);
        if (!is_gradient && !choose_plan(&module->traits, conv, operand(conv, 1)->known, &plan)) continue;
        if (is_first && has_several_entries(module)) return;
        is_first = false;
        if (is_gradient) {
            result = rewrite_gradient(&builder, conv, &plan);
        } else {
            cut_into_bands(&module->traits, conv, &plan);
            result = rewrite(&builder, &plan, conv);
        }
        if (!result) continue;
        remark(conv, "used Winograd's method for conv: %d weights in place of every %d", (int)plan.points,
               (int)plan.taps);
        value_replace(conv, result);
        value_remove(conv);
    }
}
