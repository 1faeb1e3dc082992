// The command's readers of arrays. It exits to refuse, and never frees, so the linker puts these in their way.
#include "targets.h"

#include "cli/npy.h"
#include "cli/npz.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

static jmp_buf refusal;
static void **allocations;
static size_t allocation_count;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__wrap_allocate(size_t count, size_t size) {
    allocations = realloc(allocations, (allocation_count + 1) * sizeof *allocations);
    if (!allocations || !(allocations[allocation_count] = calloc(count, size))) abort();
    return allocations[allocation_count++];
}

char *__wrap_format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);
    va_start(arguments, pattern);
    char *text = __wrap_allocate(size, 1);
    vsnprintf(text, size, pattern, arguments);
    va_end(arguments);
    return text;
}

const char *__wrap_shown(const char *name) { return name; }

_Noreturn void __wrap_refuse(const char *pattern, ...) {
    (void)pattern;
    longjmp(refusal, 1);
}
// NOLINTEND(bugprone-reserved-identifier)

static void read_arrays(Input input, bool is_archive) {
    Bytes bytes = {(uint8_t *)input.bytes, input.size};
    if (!setjmp(refusal)) {
        if (!is_archive) npy_read("array", bytes);
        if (is_archive && npz_recognize(bytes)) npz_read("archive", bytes);
    }
    while (allocation_count) free(allocations[--allocation_count]);
}

void fuzz_npy(Input input) { read_arrays(input, false); }
void fuzz_npz(Input input) { read_arrays(input, true); }
