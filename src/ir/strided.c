// All weights pass through here, so it has to run at the speed of memory. Axes that continue each other are merged. Two
// of the rest form a plane, which is copied by a loop for the element's size, and an odometer counts the planes.
#include "ir/strided.h"

#include "ir/type.h"

#include <string.h>

// A transposition goes in strips of so many columns, so that a cache line is used up before it is evicted.
enum { STRIP = 32 };

static ptrdiff_t magnitude(ptrdiff_t x) { return x < 0 ? -x : x; }

// Inlined with a constant `size`, which makes each `memcpy` of an element one move.
static inline __attribute__((always_inline)) void copy_elements(char *to, const char *from, CopyAxis rows,
                                                                CopyAxis columns, size_t size) {
    ptrdiff_t strip = rows.size > 1 && magnitude(columns.source_stride) > STRIP ? STRIP : columns.size;
    for (ptrdiff_t start = 0; start < columns.size; start += strip) {
        ptrdiff_t end = start + strip < columns.size ? start + strip : columns.size;
        for (ptrdiff_t row = 0; row < rows.size; row++) {
            char *row_to = to + row * rows.destination_stride;
            const char *row_from = from + row * rows.source_stride;
            for (ptrdiff_t i = start; i < end; i++)
                memcpy(row_to + i * columns.destination_stride, row_from + i * columns.source_stride, size);
        }
    }
}

static void copy_plane(char *to, const char *from, CopyAxis rows, CopyAxis columns, size_t size) {
    if (columns.source_stride == (ptrdiff_t)size && columns.destination_stride == (ptrdiff_t)size) {
        for (ptrdiff_t row = 0; row < rows.size; row++)
            memcpy(to + row * rows.destination_stride, from + row * rows.source_stride, (size_t)columns.size * size);
        return;
    }
    switch (size) {
    case 1: copy_elements(to, from, rows, columns, 1); break;
    case 2: copy_elements(to, from, rows, columns, 2); break;
    case 4: copy_elements(to, from, rows, columns, 4); break;
    default: copy_elements(to, from, rows, columns, 8); break;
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
    ptrdiff_t index[MAX_RANK] = {0}, to = 0, from = 0;
    for (int axis = 0; axis < count;) {
        copy_plane((char *)destination + to, (const char *)source + from, merged[1], merged[0], element_size);
        for (axis = 2; axis < count; axis++) {
            to += merged[axis].destination_stride;
            from += merged[axis].source_stride;
            if (++index[axis] < merged[axis].size) break;
            to -= index[axis] * merged[axis].destination_stride;
            from -= index[axis] * merged[axis].source_stride;
            index[axis] = 0;
        }
    }
}
