// Goes through the groups in order and hands out memory as an allocator would. Stretches are linked by address, so that
// a freed one merges with free neighbours, and the free ones are listed by the power of two below their size.
#include "tensor/sweep_plan.h"

enum { SIZE_CLASSES = 64 };

typedef struct Stretch Stretch;
struct Stretch {
    int64_t start, size;
    Stretch *below, *above;
    Stretch *next;  // in its class while free, and otherwise among those that die with it
    Stretch **link; // the pointer that points here while free, and otherwise null
};

typedef struct Heap {
    Arena *arena;
    Stretch *free[SIZE_CLASSES];
    Stretch top; // above all others; its size means nothing
} Heap;

static int class_of(int64_t size) { return SIZE_CLASSES - 1 - __builtin_clzll((uint64_t)size); }

static void unlist(Stretch *stretch) {
    *stretch->link = stretch->next;
    if (stretch->next) stretch->next->link = stretch->link;
    stretch->link = NULL;
}

static void list(Heap *heap, Stretch *stretch) {
    stretch->link = &heap->free[class_of(stretch->size)];
    stretch->next = *stretch->link;
    if (stretch->next) stretch->next->link = &stretch->next;
    *stretch->link = stretch;
}

static void absorb_below(Stretch *stretch) {
    Stretch *below = stretch->below;
    stretch->start = below->start;
    stretch->size += below->size;
    stretch->below = below->below;
    if (stretch->below) stretch->below->above = stretch;
}

static Stretch *cut_bottom(Heap *heap, Stretch *stretch, int64_t size) {
    Stretch *bottom = NEW(heap->arena, Stretch);
    *bottom = (Stretch){.start = stretch->start, .size = size, .below = stretch->below, .above = stretch};
    if (bottom->below) bottom->below->above = bottom;
    stretch->below = bottom;
    stretch->start += size;
    stretch->size -= size;
    return bottom;
}

static Stretch *take(Heap *heap, int64_t size) {
    for (int size_class = class_of(size); size_class < SIZE_CLASSES; size_class++) {
        Stretch *stretch = heap->free[size_class];
        if (!stretch || stretch->size < size) continue;
        unlist(stretch);
        if (stretch->size == size) return stretch;
        Stretch *taken = cut_bottom(heap, stretch, size);
        list(heap, stretch);
        return taken;
    }
    return cut_bottom(heap, &heap->top, size);
}

static void give_back(Heap *heap, Stretch *stretch) {
    if (stretch->below && stretch->below->link) {
        unlist(stretch->below);
        absorb_below(stretch);
    }
    if (stretch->above == &heap->top) {
        absorb_below(&heap->top);
        return;
    }
    if (stretch->above->link) {
        stretch = stretch->above;
        unlist(stretch);
        absorb_below(stretch);
    }
    list(heap, stretch);
}

int64_t place_in_one_sweep(const Schedule *schedule, Storage *const *storages, size_t count) {
    Heap heap = {.arena = schedule->function->module->scratch};
    typedef struct Moment {
        ARRAY(Storage *) born;
        Stretch *dying;
    } Moment;
    Moment *moments = NEW_ARRAY(heap.arena, Moment, schedule->groups.count + 1);
    for (size_t i = 0; i < count; i++) ARRAY_PUSH(heap.arena, &moments[storages[i]->first_use].born, storages[i]);
    int64_t end = 0;
    for (Moment *moment = moments; moment <= moments + schedule->groups.count; moment++) {
        for (size_t i = 0; i < moment->born.count; i++) {
            Storage *storage = moment->born.items[i];
            storage->place = 0;
            if (!storage_room(storage)) continue;
            Stretch *stretch = take(&heap, storage_room(storage));
            storage->place = stretch->start;
            stretch->next = moments[storage->last_use].dying;
            moments[storage->last_use].dying = stretch;
            end = larger(end, heap.top.start);
        }
        for (Stretch *stretch; (stretch = moment->dying);) {
            moment->dying = stretch->next;
            give_back(&heap, stretch);
        }
    }
    return end;
}
