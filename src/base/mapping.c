#include "base/mapping.h"

#include <sys/mman.h>

void prefer_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#else
    (void)start;
    (void)size;
#endif
}

static void unmap(void *resource) {
    const Mapping *mapping = resource;
    if (mapping->size) munmap(mapping->start, mapping->size);
}

Mapping *mapping_create(Session *session) { return session_defer(session, sizeof(Mapping), unmap); }

bool mapping_allocate(Mapping *mapping, size_t size, int protection) {
    void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return false;
    *mapping = (Mapping){start, size};
    return true;
}
