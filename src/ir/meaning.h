// What the code that `rulec` writes for types and expressions may call.
#ifndef INGOT_IR_MEANING_H
#define INGOT_IR_MEANING_H

#include "ir/function.h"
#include "ir/scalar.h"
#include "ir/type_set.h"

// The same bits, cut or followed by zeros.
static inline Scalar scalar_reinterpret(Element element, Scalar x) {
    return scalar_from_bits(element, x.bits & UINT64_MAX >> (64 - element_bits(x.element)));
}

// The `ptr` by which interpreted code reaches some memory of this process. A narrow one holds until the end of the
// current or next run.
Scalar memory_address(Module *module, const void *bytes, size_t size);
// The reverse.
uint8_t *memory_at(const Module *module, Scalar address);

// Element `index` at such an address, in the byte order of the target that `access` is compiled for.
Scalar memory_load(const Value *access, Element element, Scalar address, size_t index);
void memory_store(const Value *access, Scalar address, size_t index, Scalar x);

// A negative index counts from the end, and one outside the list gives 0.
int64_t list_item(const List *list, int64_t index);
// Item `i` is `items[indices[i]]`.
const List *list_compose(Module *module, const List *items, const List *indices);
// Without its first `count` items.
const List *list_drop(Module *module, const List *list, int64_t count);
// The sums of the items at each index of `left`.
const List *list_plus(Module *module, const List *left, const List *right);
// 0, 1 and so on, with at most MAX_LANES items.
const List *list_iota(Module *module, int64_t count);

#endif
