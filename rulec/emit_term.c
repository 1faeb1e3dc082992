#include "emit.h"

#include <stdlib.h>

static const char *code_at(const Naming *naming, const Term *term, const char *lane);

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
    default: return code_at(naming, call->arguments.items[letter - '0'], lane);
    }
}

static const char *fill_in(const Naming *naming, const Term *call, const char *lane) {
    const Builtin *builtin = call->builtin;
    bool other_sort = builtin->code_for_other_sorts && ARRAY_LAST(&call->arguments)->sort != SORT_NUMBER;
    Buffer code = {.arena = naming->arena};
    for (const char *c = other_sort ? builtin->code_for_other_sorts : builtin->code; *c; c++) {
        if (*c == '$')
            buffer_append_string(&code, placeholder_code(naming, call, *++c, lane));
        else
            buffer_append(&code, c, 1);
    }
    return buffer_string(&code);
}

static const char *from_integer(const Naming *naming, const Term *term, const char *integer) {
    return arena_format(naming->arena, "scalar_from_integer(%s, (int64_t)(%s))",
                        element_code(naming, term->element, term->place), integer);
}

static const char *call_code(const Naming *naming, const Term *call, const char *lane) {
    const char *code = fill_in(naming, call, lane);
    char result = call->builtin->result;
    if (result == 'b') return arena_format(naming->arena, "scalar_from_bool(%s)", code);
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
    EACH_ITEM (const Term *, item, list->arguments)
        buffer_print(&code, "(int64_t)%s.bits, ", code_at(naming, *item, lane));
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
        lane = arena_format(arena, "(size_t)%s.bits", code_at(naming, term->arguments.items[1], lane));
        return code_at(naming, term->arguments.items[0], lane);
    case TERM_LIST: return list_code(naming, term, lane);
    case TERM_CALL: break;
    }
    return call_code(naming, term, lane);
}

const char *term_code(const Naming *naming, const Term *term) { return code_at(naming, term, "lane"); }

const char *truth_code(const Naming *naming, const Term *term) {
    return arena_format(naming->arena, "%s.bits", term_code(naming, term));
}
