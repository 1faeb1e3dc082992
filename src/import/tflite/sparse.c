// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into blocks. A dense
// level has every index, and a compressed one lists the indices under each node above it. The leaves are the stored
// elements, in order. Going down a level at a time, each node gets its position in the dense tensor.
#include "import/tflite/reader.h"

enum { SPARSITY_ORDER, SPARSITY_BLOCK_MAP, SPARSITY_LEVELS };
enum { LEVEL_FORMAT, LEVEL_DENSE_SIZE, LEVEL_SEGMENTS_TYPE, LEVEL_INDICES_TYPE = 4 };

typedef struct Tree {
    const LiteTensor *tensor;
    FlatFile *file;
    uint64_t *positions;
    size_t count;
} Tree;

static void require(const Tree *tree, bool condition) {
    if (!condition) lite_fail_damaged(tree->file->session, tree->tensor->name, "has a malformed sparse layout");
}

// A union of vectors of i32, u16 and u8, which follows the field that says which it is.
static FlatVector index_vector(const Tree *tree, FlatTable level, size_t type_field) {
    int64_t type = flat_integer(level, type_field, 1, 0);
    require(tree, type >= 1 && type <= 3);
    return flat_vector(flat_table(level, type_field + 1), 0, (size_t)8 >> type);
}

static size_t index_at(FlatVector vector, size_t index) {
    return (size_t)((uint64_t)flat_integer_at(vector, index) & ((UINT64_C(1) << 8 * vector.width) - 1));
}

static void descend(Tree *tree, FlatTable level, uint64_t stride) {
    bool is_dense = !flat_integer(level, LEVEL_FORMAT, 1, 0);
    uint64_t size = (uint32_t)flat_integer(level, LEVEL_DENSE_SIZE, 4, 0), count = size * tree->count;
    FlatVector segments = {0}, indices = {0};
    if (!is_dense) {
        segments = index_vector(tree, level, LEVEL_SEGMENTS_TYPE);
        indices = index_vector(tree, level, LEVEL_INDICES_TYPE);
        count = index_at(segments, tree->count);
    }
    require(tree, count <= INT32_MAX);
    flat_spend(tree->file, count);
    uint64_t *positions = NEW_ARRAY(&tree->file->session->arena, uint64_t, (size_t)count);
    for (size_t parent = 0, child = 0; parent < tree->count; parent++) {
        size_t first = child, end = is_dense ? child + (size_t)size : index_at(segments, parent + 1);
        require(tree, end <= count && (is_dense || index_at(segments, parent) == first));
        for (; child < end; child++)
            positions[child] = tree->positions[parent] + (is_dense ? child - first : index_at(indices, child)) * stride;
    }
    tree->positions = positions;
    tree->count = (size_t)count;
}

const int64_t *lite_sparse_positions(const LiteTensor *tensor, FlatTable sparsity, int64_t *count) {
    Tree tree = {tensor, sparsity.file, NEW(&sparsity.file->session->arena, uint64_t), 1};
    FlatVector order = flat_vector(sparsity, SPARSITY_ORDER, 4), blocks = flat_vector(sparsity, SPARSITY_BLOCK_MAP, 4);
    FlatVector levels = flat_vector(sparsity, SPARSITY_LEVELS, 4);
    size_t rank = (size_t)tensor->shape.rank;
    require(&tree, blocks.count <= rank && order.count == rank + blocks.count);

    uint64_t strides[2 * MAX_RANK] = {0}, stride = 1;
    for (size_t axis = rank; axis--; stride *= (uint64_t)tensor->shape.sizes[axis]) strides[axis] = stride;
    for (size_t level = rank; level < order.count; level++) {
        size_t inner = index_at(order, level), outer = index_at(blocks, inner - rank);
        require(&tree, outer < rank);
        strides[inner] = strides[outer];
        strides[outer] *= (uint64_t)flat_integer(flat_table_at(levels, level), LEVEL_DENSE_SIZE, 4, 0);
    }
    for (size_t level = 0; level < order.count; level++) {
        require(&tree, index_at(order, level) < order.count);
        descend(&tree, flat_table_at(levels, level), strides[index_at(order, level)]);
    }
    *count = (int64_t)tree.count;
    return (const int64_t *)tree.positions;
}
