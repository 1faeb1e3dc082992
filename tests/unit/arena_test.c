#include "support.h"

#include <string.h>

enum { MEGABYTE = 1024 * 1024 };

static void uses_released_memory_again(Module *module) {
    ArenaMark mark = arena_mark(module->scratch);
    char *first = arena_allocate(module->scratch, 9, MEGABYTE);
    arena_release(module->scratch, mark);
    assert_ptr_equal(arena_allocate(module->scratch, 5, MEGABYTE), first);
}

static void keeps_allocations_apart(Module *module) {
    uint64_t seed = 1;
    for (int round = 0; round < 8; round++) {
        ArenaMark mark = arena_mark(module->scratch);
        char *starts[24];
        size_t sizes[COUNT_OF(starts)];
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            size_t limit = (size_t)1 << random_next(&seed) % 24;
            sizes[i] = 1 + (size_t)(random_next(&seed) % limit);
            starts[i] = memset(arena_allocate_uninitialized(module->scratch, sizes[i], 1), (int)i, sizes[i]);
        }
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            assert_int_equal(starts[i][0], i);
            assert_memory_equal(starts[i], starts[i] + 1, sizes[i] - 1);
        }
        arena_release(module->scratch, mark);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(uses_released_memory_again), MODULE_TEST(keeps_allocations_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
