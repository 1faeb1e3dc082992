// All weights pass through here, so it has to run at the speed of memory. Axes that continue each other are merged. Two
// of the rest form a plane, which is copied by a loop for the element's size, and an odometer counts the planes.
#include "ir/strided.h"

#include "ir/type.h"

#include <string.h>

// A transposition goes in strips of so many columns, so that a cache line is used up before it is evicted.
enum { STRIP = 32 };

// A processor does not foresee short rows that lie far apart.
enum { ROWS_AHEAD = 16 };

// Nearly all weights have elements of this size.
enum { WORD = 4, SQUARE = 4 };
typedef uint32_t Words __attribute__((vector_size(SQUARE * WORD)));

static ptrdiff_t magnitude(ptrdiff_t x) { return x < 0 ? -x : x; }

// Inlined with a constant `size`, which makes each `memcpy` of an element one move.
static inline __attribute__((always_inline)) void copy_elements(char *to, const char *from, CopyAxis rows,
                                                                CopyAxis columns, size_t size) {
    for (ptrdiff_t row = 0; row < rows.size; row++) {
        char *row_to = to + row * rows.destination_stride;
        const char *row_from = from + row * rows.source_stride;
        for (ptrdiff_t i = 0; i < columns.size; i++)
            memcpy(row_to + i * columns.destination_stride, row_from + i * columns.source_stride, size);
    }
}

// For rows that are adjacent in the source and columns that are adjacent in the destination, in whole squares. The
// host's compiler makes a few vector shuffles of each.
static void transpose_words(char *to, const char *from, CopyAxis rows, CopyAxis columns) {
    for (ptrdiff_t row = 0; row < rows.size; row += SQUARE) {
        for (ptrdiff_t column = 0; column < columns.size; column += SQUARE) {
            const char *source = from + row * WORD + column * columns.source_stride;
            char *destination = to + row * rows.destination_stride + column * WORD;
            Words a, b, c, d;
            memcpy(&a, source, sizeof a);
            memcpy(&b, source + columns.source_stride, sizeof b);
            memcpy(&c, source + 2 * columns.source_stride, sizeof c);
            memcpy(&d, source + 3 * columns.source_stride, sizeof d);
            Words low_ab = {a[0], b[0], a[1], b[1]}, high_ab = {a[2], b[2], a[3], b[3]};
            Words low_cd = {c[0], d[0], c[1], d[1]}, high_cd = {c[2], d[2], c[3], d[3]};
            a = (Words){low_ab[0], low_ab[1], low_cd[0], low_cd[1]};
            b = (Words){low_ab[2], low_ab[3], low_cd[2], low_cd[3]};
            c = (Words){high_ab[0], high_ab[1], high_cd[0], high_cd[1]};
            d = (Words){high_ab[2], high_ab[3], high_cd[2], high_cd[3]};
            memcpy(destination, &a, sizeof a);
            memcpy(destination + rows.destination_stride, &b, sizeof b);
            memcpy(destination + 2 * rows.destination_stride, &c, sizeof c);
            memcpy(destination + 3 * rows.destination_stride, &d, sizeof d);
        }
    }
}

static void repeat_words(char *to, const char *from, CopyAxis rows, ptrdiff_t count) {
    for (ptrdiff_t row = 0; row < rows.size; row++) {
        uint32_t word;
        memcpy(&word, from + row * rows.source_stride, WORD);
        for (ptrdiff_t i = 0; i < count; i++) memcpy(to + row * rows.destination_stride + i * WORD, &word, WORD);
    }
}

static CopyAxis resized(CopyAxis axis, ptrdiff_t size) {
    axis.size = size;
    return axis;
}

static void copy_words(char *to, const char *from, CopyAxis rows, CopyAxis columns) {
    if (columns.destination_stride == WORD && !columns.source_stride) {
        repeat_words(to, from, rows, columns.size);
        return;
    }
    if (columns.destination_stride == WORD && rows.source_stride == WORD) {
        ptrdiff_t height = rows.size / SQUARE * SQUARE, width = columns.size / SQUARE * SQUARE;
        transpose_words(to, from, resized(rows, height), resized(columns, width));
        if (width < columns.size)
            copy_elements(to + width * WORD, from + width * columns.source_stride, resized(rows, height),
                          resized(columns, columns.size - width), WORD);
        if (height == rows.size) return;
        to += height * rows.destination_stride;
        from += height * WORD;
        rows.size -= height;
    }
    copy_elements(to, from, rows, columns, WORD);
}

static void copy_plane(char *to, const char *from, CopyAxis rows, CopyAxis columns, size_t size) {
    if (columns.source_stride == (ptrdiff_t)size && columns.destination_stride == (ptrdiff_t)size) {
        size_t bytes = (size_t)columns.size * size;
        for (ptrdiff_t row = 0; row < rows.size; row++) {
            if (row + ROWS_AHEAD < rows.size)
                __builtin_prefetch(from + (row + ROWS_AHEAD) * rows.source_stride + bytes - 1);
            memcpy(to + row * rows.destination_stride, from + row * rows.source_stride, bytes);
        }
        return;
    }
    switch (size) {
    case 1: copy_elements(to, from, rows, columns, 1); break;
    case 2: copy_elements(to, from, rows, columns, 2); break;
    case WORD: copy_words(to, from, rows, columns); break;
    default: copy_elements(to, from, rows, columns, 8); break;
    }
}

static void copy_planes(char *destination, const char *source, const CopyAxis *axes, int count, size_t element_size) {
    ptrdiff_t index[MAX_RANK] = {0}, to = 0, from = 0;
    for (int axis = 0; axis < count;) {
        copy_plane(destination + to, source + from, axes[1], axes[0], element_size);
        for (axis = 2; axis < count; axis++) {
            to += axes[axis].destination_stride;
            from += axes[axis].source_stride;
            if (++index[axis] < axes[axis].size) break;
            to -= index[axis] * axes[axis].destination_stride;
            from -= index[axis] * axes[axis].source_stride;
            index[axis] = 0;
        }
    }
}

// Writes at least two axes, the innermost first, and returns their number.
static int merge_axes(const CopyAxis *axes, int rank, CopyAxis *merged) {
    int count = 0;
    for (int i = rank; i--;) {
        if (axes[i].size == 1) continue;
        CopyAxis *inner = count ? &merged[count - 1] : NULL;
        if (inner && axes[i].source_stride == inner->size * inner->source_stride &&
            axes[i].destination_stride == inner->size * inner->destination_stride)
            inner->size *= axes[i].size;
        else
            merged[count++] = axes[i];
    }
    while (count < 2) merged[count++] = (CopyAxis){.size = 1};
    return count;
}

void copy_strided(void *destination, const void *source, const CopyAxis *axes, int rank, size_t element_size) {
    for (int i = 0; i < rank; i++)
        if (!axes[i].size) return;
    CopyAxis merged[MAX_RANK];
    int count = merge_axes(axes, rank, merged);
    // Where the columns jump through the source, the rows should be the axis that is densest there.
    for (int i = 2; i < count && magnitude(merged[0].source_stride) > STRIP; i++) {
        if (magnitude(merged[i].source_stride) >= magnitude(merged[1].source_stride)) continue;
        CopyAxis denser = merged[i];
        merged[i] = merged[1];
        merged[1] = denser;
    }
    CopyAxis columns = merged[0];
    ptrdiff_t strip = merged[1].size > 1 && magnitude(columns.source_stride) > STRIP ? STRIP : columns.size;
    for (ptrdiff_t start = 0; start < columns.size; start += strip) {
        merged[0].size = strip < columns.size - start ? strip : columns.size - start;
        copy_planes((char *)destination + start * columns.destination_stride,
                    (const char *)source + start * columns.source_stride, merged, count, element_size);
    }
}
