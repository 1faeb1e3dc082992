// Sorts `size` random numbers, and returns a checksum of their order.
#include <stddef.h>
#include <stdint.h>

static void swap(int32_t *left, int32_t *right) {
    int32_t kept = *left;
    *left = *right;
    *right = kept;
}

static void insertion_sort(int32_t *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        int32_t item = items[i];
        int64_t j = i;
        for (; j > 0 && item < items[j - 1]; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}

static void quicksort(int32_t *items, int64_t count) {
    while (count > 16) {
        int32_t pivot = items[count / 2];
        int64_t i = 0, j = count - 1;
        for (;; i++, j--) {
            while (items[i] < pivot) i++;
            while (pivot < items[j]) j--;
            if (j <= i) break;
            swap(&items[i], &items[j]);
        }
        quicksort(items, i);
        items += i;
        count -= i;
    }
    insertion_sort(items, count);
}

uint64_t benchmark(void *memory, size_t size) {
    int32_t *items = memory;
    uint64_t state = 1, sum = 0;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        items[i] = (int32_t)(state >> 33);
    }
    quicksort(items, (int64_t)size);
    for (size_t i = 0; i < size; i++) sum = sum * 31 + (uint64_t)items[i];
    return sum;
}
