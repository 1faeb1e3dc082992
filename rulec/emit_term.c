#include "emit.h"

#include <stdlib.h>

static const char *code_at(const Naming *naming, const Term *term, const char *lane);
static const char *bits_at(const Naming *naming, const Term *term, const char *lane);

// A lane's index is taken modulo the number of lanes, so a scalar has the same value in all.
static const char *wrapped_lane(const Naming *naming, const Term *typed, const char *lane) {
    if (naming->elementwise && same_text(lane, "lane")) return lane;
    if (solver_set(naming->solver, typed->type.shape) == SHAPE_SCALAR) return "0";
    return arena_format(naming->arena, "%s & (size_t)(%s - 1)", lane, lanes_code(naming, typed->type, typed->place));
}

static const char *operand_code(const Naming *naming, const Term *term, const char *lane) {
    return arena_format(naming->arena, "scalar_load(%s, elements%zu, %s)",
                        element_code(naming, term->element, term->place), term->node->id,
                        wrapped_lane(naming, term, lane));
}

static const char *placeholder_code(const Naming *naming, const Term *call, char letter, const char *lane) {
    switch (letter) {
    case 'm': return naming->module;
    case 'e': return element_code(naming, call->element, call->place);
    case 'n': return lanes_code(naming, call->arguments.items[0]->type, call->place);
    case 'w': return wrapped_lane(naming, call->arguments.items[0], lane);
    case 'l': return lane;
    case 'a': return solver_set(naming->solver, call->element) == 1U << ELEMENT_F32 ? "" : "_any";
    default: return code_at(naming, call->arguments.items[letter - '0'], lane);
    }
}

static const char *fill_in(const Naming *naming, const Term *call, const char *lane) {
    const Builtin *builtin = call->builtin;
    bool other_sort = builtin->code_for_other_sorts && ARRAY_LAST(&call->arguments)->sort != SORT_NUMBER;
    Buffer code = {.arena = naming->arena};
    for (const char *c = other_sort ? builtin->code_for_other_sorts : builtin->code; *c; c++) {
        if (*c != '$') {
            buffer_append(&code, c, 1);
        } else if (strncmp(++c + 1, ".bits", strlen(".bits")) != 0) {
            buffer_append_string(&code, placeholder_code(naming, call, *c, lane));
        } else {
            buffer_append_string(&code, bits_at(naming, call->arguments.items[*c - '0'], lane));
            c += strlen(".bits");
        }
    }
    return buffer_string(&code);
}

// Whether the number keeps any 64 bits as they are.
static bool is_wide(const Naming *naming, const Term *term) {
    return !(solver_set(naming->solver, term->element) & ~(1U << ELEMENT_I64 | 1U << ELEMENT_U64));
}

static const char *from_integer(const Naming *naming, const Term *term, const char *integer) {
    if (is_wide(naming, term))
        return arena_format(naming->arena, "(Scalar){%s, (uint64_t)(%s)}",
                            element_code(naming, term->element, term->place), integer);
    return arena_format(naming->arena, "scalar_from_integer(%s, (int64_t)(%s))",
                        element_code(naming, term->element, term->place), integer);
}

static const char *call_code(const Naming *naming, const Term *call, const char *lane) {
    const char *code = fill_in(naming, call, lane);
    char result = call->builtin->result;
    if (result == 'b') return arena_format(naming->arena, "(Scalar){ELEMENT_BOOL, (bool)(%s)}", code);
    return result == 'i' || result == 'n' ? from_integer(naming, call, code) : code;
}

static const char *attribute_code(const Naming *naming, const Term *term) {
    static const char *const members[] = {[SORT_NUMBER] = "bits",
                                          [SORT_LIST] = "list",
                                          [SORT_DATA] = "data",
                                          [SORT_SYMBOL] = "symbol",
                                          [SORT_OP] = "integer"};
    const char *code =
        arena_format(naming->arena, "v%zu->attributes[%zu].%s", term->node->id, term->index, members[term->sort]);
    if (term->sort != SORT_NUMBER) return code;
    return arena_format(naming->arena, "(Scalar){%s, %s}", element_code(naming, term->element, term->place), code);
}

static const char *list_code(const Naming *naming, const Term *list, const char *lane) {
    Buffer code = {.arena = naming->arena};
    buffer_print(&code, "list_intern(%s, (int64_t[]){", naming->module);
    EACH_ITEM (const Term *, item, list->arguments) buffer_print(&code, "(int64_t)%s, ", bits_at(naming, *item, lane));
    buffer_print(&code, "%s}, %zu)", list->arguments.count ? "" : "0", list->arguments.count);
    return buffer_string(&code);
}

static const char *code_at(const Naming *naming, const Term *term, const char *lane) {
    Arena *arena = naming->arena;
    switch (term->kind) {
    case TERM_INTEGER:
        if (strtoull(term->text, NULL, 0) <= INT64_MAX) return from_integer(naming, term, term->text);
        return arena_format(arena, "scalar_convert(%s, (Scalar){ELEMENT_U64, %su})",
                            element_code(naming, term->element, term->place), term->text);
    case TERM_FLOAT:
        return arena_format(arena, "scalar_from_double(%s, %s)", element_code(naming, term->element, term->place),
                            term->text);
    case TERM_FEATURE:
        return arena_format(arena, "scalar_from_bool(%s->traits.features >> %zu & 1)", naming->module, term->index);
    case TERM_OPCODE: return opcode_name(arena, term->row);
    case TERM_TYPE: return type_code(naming, term->type, term->place);
    case TERM_VALUE:
        if (!term->node->matched) fail_at(term->place, "a `where` may not ask about a value that the rule builds");
        return arena_format(arena, "v%zu", term->node->id);
    case TERM_ATTRIBUTE: return attribute_code(naming, term);
    case TERM_LANE: return from_integer(naming, term, lane);
    case TERM_OPERAND: return operand_code(naming, term, lane);
    case TERM_AT_LANE:
        lane = arena_format(arena, "(size_t)%s", bits_at(naming, term->arguments.items[1], lane));
        return code_at(naming, term->arguments.items[0], lane);
    case TERM_LIST: return list_code(naming, term, lane);
    case TERM_CALL: break;
    }
    return call_code(naming, term, lane);
}

// The bits of a number. Leaving out the Scalar around them where that is easy saves the C compiler much time.
static const char *bits_at(const Naming *naming, const Term *term, const char *lane) {
    if (term->kind == TERM_CALL && term->builtin->result == 'b')
        return arena_format(naming->arena, "(bool)(%s)", fill_in(naming, term, lane));
    if (term->kind == TERM_INTEGER && is_wide(naming, term))
        return arena_format(naming->arena, "UINT64_C(%s)", term->text);
    if (term->kind == TERM_ATTRIBUTE)
        return arena_format(naming->arena, "v%zu->attributes[%zu].bits", term->node->id, term->index);
    return arena_format(naming->arena, "%s.bits", code_at(naming, term, lane));
}

const char *term_code(const Naming *naming, const Term *term) { return code_at(naming, term, "lane"); }

const char *bits_code(const Naming *naming, const Term *term) { return bits_at(naming, term, "lane"); }
