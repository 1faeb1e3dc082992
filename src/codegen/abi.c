#include "codegen/abi.h"

#include "base/integer.h"
#include "codegen/machine.h"

// Spills and the allocation checker know the stack in units of this size.
enum { SMALLEST_STACK_PIECE = 4 };

Passing passing_start(Module *module, bool sends) {
    const Abi *abi = module->target->abi;
    Passing passing = {module, abi, &abi->arguments, sends, .stack_bytes = abi->linkage_bytes};
    passing.stack_alignment = abi->stack_alignment;
    return passing;
}

static bool has_register(const Passing *passing, const Type *type) {
    return class_of_type(passing->module, type) != CLASS_COUNT;
}

// A mask is as in a register only when it travels alone. In a struct it is a byte for each lane.
static bool stays_whole(const Passing *passing, const Type *leaf) {
    return has_register(passing, leaf) && (leaf->kind == TYPE_SCALAR || leaf->element != ELEMENT_BOOL);
}

static size_t size_of(const Passing *passing, const Type *type) {
    return has_register(passing, type) ? (size_t)register_bytes(type) : type_bytes(type);
}

static int64_t alignment_of(const Passing *passing, const Type *type) {
    if (has_register(passing, type) && !stays_whole(passing, type)) return register_bytes(type);
    return (int64_t)type_alignment(passing->module, type);
}

static RegisterClass list_of(const Passing *passing, const Type *type) {
    RegisterClass kind = class_of_type(passing->module, type);
    bool apart = kind == CLASS_VECTOR && type->kind == TYPE_SCALAR && passing->convention->registers[CLASS_FLOAT].items;
    return apart ? CLASS_FLOAT : kind;
}

// The narrowest that has so many bytes.
static const Type *unsigned_type(Module *module, size_t bytes) {
    Element element = ELEMENT_U8;
    while (element_bytes(element) < bytes) element++;
    return type_scalar(module, element);
}

static void add_piece(const Passing *passing, Passage *passage, const Type *type, size_t offset) {
    ARRAY_PUSH(passing->module->scratch, &passage->pieces, (Piece){type, offset, {LOCATION_NONE, NO_REGISTER, 0}});
}

// ---- Cutting a value into pieces

// The lanes of a vector do not matter.
static bool are_alike(const Type *x, const Type *y) {
    return x == y || (x->kind == TYPE_VECTOR && y->kind == TYPE_VECTOR && register_bytes(x) == register_bytes(y));
}

static bool cut_into_members(const Passing *passing, Passage *passage, bool unnamed) {
    const Convention *convention = passing->convention;
    const Type *type = passage->type;
    size_t count = type_leaf_count(type), integers = 0;
    if (type->kind == TYPE_STRUCT && count > convention->members) return false;
    for (size_t i = 0; i < count; i++) {
        const Type *member = type_leaf(type, i).type;
        if (member == type ? !has_register(passing, member) : !stays_whole(passing, member)) return false;
        bool is_narrow = member->kind == TYPE_VECTOR &&
                         register_bytes(member) < larger(passing->abi->word_bytes, passing->abi->least_vector_bytes);
        if (is_narrow && !passing->abi->vectors_apart) return false;
        if (!are_alike(member, type_leaf(type, 0).type) && !convention->mixed_members) return false;
        if (unnamed && register_bytes(member) > passing->abi->unnamed_float_bytes) return false;
        if (member->kind == TYPE_SCALAR && member->element == ELEMENT_PTR) return false;
        integers += list_of(passing, member) == CLASS_GENERAL;
    }
    if (integers == count) return false;
    for (size_t i = 0; i < count; i++) {
        Leaf leaf = type_leaf(type, i);
        // Nobody extends a member, so only a bool's byte counts.
        bool is_bool = leaf.type->kind == TYPE_SCALAR && leaf.type->element == ELEMENT_BOOL;
        add_piece(passing, passage, is_bool ? unsigned_type(passing->module, 1) : leaf.type, leaf.offset);
    }
    return true;
}

static bool is_small(const Passing *passing, const Type *type) {
    size_t size = size_of(passing, type);
    if (type->kind == TYPE_VECTOR && size <= passing->convention->small_vector_bytes) return true;
    return type->kind == TYPE_SCALAR || (size <= passing->convention->small_bytes &&
                                         !(passing->convention->small_power_of_two && size & (size - 1)));
}

// A vector that fills the word counts as floats, whatever its lanes.
static bool holds_only_floats(const Passing *passing, const Type *type, size_t start, size_t end) {
    for (size_t i = 0; i < type_leaf_count(type); i++) {
        Leaf leaf = type_leaf(type, i);
        if (leaf.offset >= end || leaf.offset + type_bytes(leaf.type) <= start) continue;
        if (leaf.type->kind == TYPE_VECTOR ? type_bytes(leaf.type) < (size_t)passing->abi->word_bytes
                                           : list_of(passing, leaf.type) == CLASS_GENERAL)
            return false;
    }
    return true;
}

static void cut_into_words(const Passing *passing, Passage *passage, size_t start) {
    Module *module = passing->module;
    const Type *type = passage->type;
    size_t size = size_of(passing, type), word = (size_t)passing->abi->word_bytes;
    if (size <= word && has_register(passing, type) && list_of(passing, type) == CLASS_GENERAL) {
        add_piece(passing, passage, type, 0);
        return;
    }
    for (size_t at = start - start % word; at < size; at += word) {
        size_t bytes = size - at < word ? size - at : word;
        if (passing->convention->float_words && holds_only_floats(passing, type, at, at + bytes))
            add_piece(passing, passage, type_scalar(module, bytes > 4 ? ELEMENT_F64 : ELEMENT_F32), at);
        else
            add_piece(passing, passage, unsigned_type(module, bytes), at);
    }
}

// Each leaf or lane is stored by itself, except that narrow ones share a piece.
static void cut_for_stack(const Passing *passing, Passage *passage) {
    Module *module = passing->module;
    const Type *type = passage->type;
    const Type *shared = unsigned_type(module, (size_t)smaller((int64_t)type_bytes(type), SMALLEST_STACK_PIECE));
    passage->pieces.count = 0;
    if (has_register(passing, type)) {
        add_piece(passing, passage, type, 0);
        return;
    }
    for (size_t i = 0; i < type_leaf_count(type); i++) {
        Leaf leaf = type_leaf(type, i);
        const Type *part = stays_whole(passing, leaf.type) ? leaf.type : type_scalar(module, leaf.type->element);
        if (!has_register(passing, part)) part = unsigned_type(module, (size_t)passing->abi->word_bytes);
        for (size_t at = leaf.offset; at < leaf.offset + type_bytes(leaf.type); at += type_bytes(part)) {
            size_t start = at - at % SMALLEST_STACK_PIECE;
            if (type_bytes(part) >= SMALLEST_STACK_PIECE)
                add_piece(passing, passage, part, at);
            else if (!passage->pieces.count || ARRAY_LAST(&passage->pieces).offset != start)
                add_piece(passing, passage, shared, start);
        }
    }
}

// ---- Giving places to pieces

// Returns where the value starts, which for a narrow big-endian one is not where its word does.
static int64_t reserve_stack(Passing *passing, size_t size, int64_t alignment) {
    int64_t word = passing->abi->word_bytes;
    if (alignment < passing->abi->least_alignment) alignment = word;
    int64_t offset = round_up(passing->stack_bytes, larger(alignment, word));
    passing->stack_bytes = offset + round_up((int64_t)size, word);
    passing->stack_alignment = larger(passing->stack_alignment, alignment);
    return passing->module->traits.big_endian && (int64_t)size < word ? offset + word - (int64_t)size : offset;
}

// Gives registers to the pieces from `first` on until one finds none, and returns its index.
static size_t take_registers(Passing *passing, Passage *passage, size_t first) {
    for (; first < passage->pieces.count; first++) {
        Piece *piece = &passage->pieces.items[first];
        RegisterClass kind = list_of(passing, piece->type);
        const RegisterList *registers = &passing->convention->registers[kind];
        if (passing->taken[kind] >= registers->count) break;
        piece->place = in_register(registers->items[passing->taken[kind]++]);
    }
    return first;
}

static bool take_all_registers(Passing *passing, Passage *passage) {
    Passing trial = *passing;
    size_t placed = take_registers(&trial, passage, 0);
    if (placed == passage->pieces.count) {
        *passing = trial;
        return true;
    }
    RegisterClass kind = list_of(passing, passage->pieces.items[placed].type);
    if (passing->abi->shortage == SHORTAGE_STACK_FOR_GOOD) passing->taken[kind] = trial.taken[kind];
    return false;
}

static void place_on_stack(Passage *passage, size_t first, int64_t start) {
    for (Piece *piece = passage->pieces.items + first; piece != passage->pieces.items + passage->pieces.count; piece++)
        piece->place = on_stack((int32_t)(start + (int64_t)piece->offset));
}

static void copy_to_stack(Passing *passing, Passage *passage) {
    cut_for_stack(passing, passage);
    const Type *type = passage->type;
    place_on_stack(passage, 0, reserve_stack(passing, size_of(passing, type), alignment_of(passing, type)));
}

// Members take their registers while there are any, and the rest lies in its words of the save area.
static void pass_in_save_area(Passing *passing, Passage *passage) {
    const Abi *abi = passing->abi;
    const Type *type = passage->type;
    int64_t alignment = smaller(alignment_of(passing, type), 2 * (int64_t)abi->word_bytes);
    int64_t start = reserve_stack(passing, size_of(passing, type), alignment);
    size_t members = take_registers(passing, passage, 0);
    if (members && members == passage->pieces.count) return;
    size_t rest = members ? passage->pieces.items[members].offset : 0;
    passage->pieces.count = members;
    cut_into_words(passing, passage, rest);
    passing->taken[CLASS_GENERAL] = (size_t)((start + (int64_t)rest - abi->linkage_bytes) / abi->word_bytes);
    place_on_stack(passage, take_registers(passing, passage, members), start);
}

static void pass_in_words(Passing *passing, Passage *passage, bool unnamed) {
    const Abi *abi = passing->abi;
    if ((unnamed ? abi->unnamed_even_pairs : abi->even_pairs) && alignment_of(passing, passage->type) > abi->word_bytes)
        passing->taken[CLASS_GENERAL] += passing->taken[CLASS_GENERAL] % 2;
    passage->pieces.count = 0;
    cut_into_words(passing, passage, 0);
    if (take_all_registers(passing, passage)) return;
    size_t placed = abi->shortage == SHORTAGE_SPLIT ? take_registers(passing, passage, 0) : 0;
    if (!placed) {
        copy_to_stack(passing, passage);
        return;
    }
    size_t done = passage->pieces.items[placed].offset;
    place_on_stack(passage, placed, reserve_stack(passing, size_of(passing, passage->type) - done, 1) - (int64_t)done);
}

// ---- Arguments and results

static const Type *widened(const Passing *passing, const Type *type, bool unnamed) {
    if (type->kind != TYPE_SCALAR || !passing->sends) return type;
    if (element_is_float(type->element) && unnamed) return type_scalar(passing->module, ELEMENT_F64);
    size_t bytes = (size_t)larger(passing->abi->extended_bytes, unnamed ? 4 : 0);
    if (element_is_float(type->element) || type_bytes(type) >= bytes) return type;
    if (type->element == ELEMENT_U32 && passing->abi->u32_extends_sign)
        return type_scalar(passing->module, ELEMENT_I64);
    return unsigned_type(passing->module, bytes);
}

static bool pass_as_vector(Passing *passing, Passage *passage, bool unnamed) {
    if (type_leaf(passage->type, 0).type->kind != TYPE_VECTOR || !cut_into_members(passing, passage, false))
        return false;
    if (!unnamed && take_all_registers(passing, passage)) return true;
    size_t size = (size_t)round_up((int64_t)size_of(passing, passage->type), passing->abi->word_bytes);
    place_on_stack(passage, 0, reserve_stack(passing, size, 1));
    return true;
}

Passage pass_argument(Passing *passing, const Type *type, bool unnamed) {
    const Abi *abi = passing->abi;
    Passage passage = {.type = widened(passing, type, unnamed)};
    if (abi->vectors_apart && pass_as_vector(passing, &passage, unnamed)) return passage;
    bool has_members = cut_into_members(passing, &passage, unnamed);
    bool is_wide = type->kind == TYPE_VECTOR && size_of(passing, type) > 2 * (size_t)abi->word_bytes;
    if (abi->save_area && !(is_wide && abi->by_reference)) {
        pass_in_save_area(passing, &passage);
        return passage;
    }
    if (has_members && take_all_registers(passing, &passage)) return passage;
    bool in_words = !has_members || abi->shortage == SHORTAGE_SPLIT;
    if (in_words && !abi->save_area && is_small(passing, passage.type)) {
        pass_in_words(passing, &passage, unnamed);
    } else if (in_words && abi->by_reference) {
        passage = pass_argument(passing, type_scalar(passing->module, ELEMENT_PTR), unnamed);
        passage.by_reference = true;
    } else {
        copy_to_stack(passing, &passage);
    }
    return passage;
}

int64_t passing_stack_bytes(const Passing *passing) {
    const Abi *abi = passing->abi;
    int64_t words = abi->save_area ? (int64_t)abi->arguments.registers[CLASS_GENERAL].count : 0;
    return larger(passing->stack_bytes, abi->linkage_bytes + words * abi->word_bytes);
}

Passage pass_result(Passing *arguments, const Type *type) {
    const Abi *abi = arguments->abi;
    Passing passing = {arguments->module, abi, &abi->results, .sends = !arguments->sends};
    Passage passage = {.type = widened(&passing, type, false)};
    if (type->kind == TYPE_VOID) return passage;
    if (!cut_into_members(&passing, &passage, false) && is_small(&passing, passage.type))
        cut_into_words(&passing, &passage, 0);
    if (passage.pieces.count && take_all_registers(&passing, &passage)) return passage;

    passage = (Passage){.type = type_scalar(passing.module, ELEMENT_PTR)};
    if (abi->result_address)
        ARRAY_PUSH(passing.module->scratch, &passage.pieces,
                   (Piece){passage.type, 0, in_register(*abi->result_address)});
    else
        passage = pass_argument(arguments, passage.type, false);
    passage.by_reference = true;
    return passage;
}
