// A matched value that the pattern does not look into is a variable, or for a vector a function of the lane. So a
// lane's index may itself be a formula, and one query covers every lane and every value of an index attribute.
#include "translate.h"

#include <stdlib.h>

// Where a term is evaluated: in the rule, or in the row of one of its nodes.
typedef struct Frame {
    Instance instance;
    const TypedRow *row; // or null
    const Node *node;
    Formula *lane;
    int lanes; // above `lane`, or 0 if that is not known
} Frame;

struct NodeState {
    const Tree *tree;    // of a matched node
    Meaning *attributes; // zeroed until asked for
    bool *pending;       // the attribute is being derived from a condition
    Frame frame;         // once `row` is set
    Formula *lane, *value;
    size_t field; // the latest `translate_node`
};

static Meaning evaluate(Translator *translator, const Frame *frame, const Term *term);

static Module *module_of(const Translator *translator) { return translator->pool.module; }
static Formula *lane_number(Translator *translator, int lane) {
    return formula_integer(&translator->pool, ELEMENT_U64, lane);
}

static bool is_call(const Term *term, const char *name) {
    return term->builtin && same_text(term->builtin->name, name);
}

static void note_node(Translator *translator, const Node *node, const Tree *tree) {
    Arena *arena = module_of(translator)->scratch;
    size_t count = node->row ? node->row->attributes.count : 0;
    translator->nodes[node->id] =
        (NodeState){tree, NEW_ARRAY(arena, Meaning, count), .pending = NEW_ARRAY(arena, bool, count)};
    for (size_t i = 0; tree && i < node->operands.count; i++)
        note_node(translator, node->operands.items[i], tree->operands.items[i]);
}

Translator *translator_create(const Subject *subject, const Instance *instance, Setting setting) {
    const TypedRule *rule = &subject->typed;
    Arena *arena = instance->module->scratch;
    Translator *translator = NEW(arena, Translator);
    *translator = (Translator){pool_create(instance->module),
                               subject,
                               instance,
                               setting,
                               .settled = {.arena = arena},
                               .nodes = NEW_ARRAY(arena, NodeState, rule->typing.matched.count + rule->built.count)};
    translator->pool.hard = rule->rule->hard;
    note_node(translator, rule->pattern, rule->rule->pattern);
    EACH_ITEM (Node *, node, rule->built) note_node(translator, *node, NULL);
    return translator;
}

const char *node_name(const Translator *translator, const Node *node) {
    const Tree *tree = translator->nodes[node->id].tree;
    if (tree && tree->name && !same_text(tree->name, "_")) return tree->name;
    return arena_format(module_of(translator)->scratch, "%s#%zu", node->row ? node->row->name : "_", node->id);
}

// ---- Types and frames

static Element narrowed(const Translator *translator, Element element) {
    if (!translator->setting.narrowed || !element_is_integer(element)) return element;
    int step = element_bits(element) >= translator->setting.narrowed;
    return (Element)((element_is_signed(element) ? ELEMENT_I8 : ELEMENT_U8) + step);
}

static const Type *type_in(const Translator *translator, const Instance *instance, Variable variable) {
    const Type *type = instance_type(instance, variable);
    if (!type) session_fail(instance->module->session, "nothing decides one of its types");
    if (type->kind == TYPE_VOID) return type;
    return type_with_element(instance->module, type, narrowed(translator, type->element));
}

const Type *translate_type(const Translator *translator, Variable variable) {
    return type_in(translator, translator->instance, variable);
}

static int lanes_of(const Type *type) { return type->kind == TYPE_VECTOR ? type->lanes : 1; }

static const TypedRow *row_of(const Translator *translator, const Node *node) {
    return map_get(translator->subject->rows, node->row->name, strlen(node->row->name));
}

static void bind_like(const Translator *translator, Instance *instance, const Node *formal, const Node *actual) {
    instance_bind(instance, formal->type, instance_type(translator->instance, actual->type));
    for (size_t i = 0; i < formal->fields.count; i++)
        instance_bind(instance, formal->fields.items[i], instance_type(translator->instance, actual->fields.items[i]));
}

static Frame frame_of(Translator *translator, const Node *node, Formula *lane, int lanes) {
    Frame *frame = &translator->nodes[node->id].frame;
    if (!frame->row) {
        const TypedRow *row = row_of(translator, node);
        *frame = (Frame){instance_create(module_of(translator), &row->typing.needed), row, .node = node};
        const Node *root = row->typing.matched.items[0];
        bind_like(translator, &frame->instance, root, node);
        for (size_t i = 0; i < root->operands.count; i++)
            bind_like(translator, &frame->instance, root->operands.items[i], node->operands.items[i]);
    }
    return (Frame){frame->instance, frame->row, node, lane, lanes};
}

static Frame rule_frame(const Translator *translator) { return (Frame){.instance = *translator->instance}; }

// The node of the rule that a term's node stands for.
static const Node *actual_node(const Frame *frame, const Node *node) {
    if (frame->row) node = node->id ? frame->node->operands.items[node->id - 1] : frame->node;
    return node->same ? node->same : node;
}

// The current lane, modulo the lanes of the type.
static Formula *wrapped_lane(Translator *translator, const Frame *frame, const Type *type) {
    int lanes = lanes_of(type);
    if (lanes == 1) return lane_number(translator, 0);
    translator->lanes_differ |= lanes != frame->lanes;
    if (frame->lanes && frame->lanes <= lanes) return frame->lane;
    return APPLY(&translator->pool, "&", frame->lane, lane_number(translator, lanes - 1));
}

// ---- Attributes

static const Term *required_by(const Solver *solver, const Term *term, const Node *node, size_t index) {
    if (term->kind != TERM_CALL || term->arguments.count != 2) return NULL;
    const Term *left = term->arguments.items[0], *right = term->arguments.items[1];
    if (same_text(term->builtin->name, "&&")) {
        const Term *found = required_by(solver, left, node, index);
        return found ? found : required_by(solver, right, node, index);
    }
    if (left->kind != TERM_ATTRIBUTE || left->node != node || left->index != index) return NULL;
    // Of a float, `==` leaves the sign of zero open.
    bool exact = left->sort != SORT_NUMBER || !(solver_set(solver, left->element) & ELEMENTS_FLOAT) ||
                 (right->kind == TERM_INTEGER && strtoull(right->text, NULL, 0));
    return (exact && same_text(term->builtin->name, "==")) || same_text(term->builtin->name, "identical") ? right
                                                                                                          : NULL;
}

const Term *required_attribute(const TypedRule *rule, const Node *node, size_t index) {
    EACH_ITEM (const Term *, condition, rule->conditions) {
        const Term *found = required_by(&rule->typing.needed, *condition, node, index);
        if (found) return found;
    }
    return NULL;
}

void set_attribute(Translator *translator, const Node *node, size_t index, Meaning meaning) {
    translator->nodes[node->id].attributes[index] = meaning;
}

static bool is_set(Meaning meaning) { return meaning.number || meaning.list || meaning.name; }

static Meaning unknown_attribute(Translator *translator, const Node *node, size_t index) {
    const Field *field = &node->row->attributes.items[index];
    const Expression *written = translator->nodes[node->id].tree->attributes.items[index];
    const char *name = written->text;
    if (written->kind != EXPRESSION_NAME || same_text(name, "_"))
        name = arena_format(module_of(translator)->scratch, "%s of %s", field->name, node_name(translator, node));
    if (field->sort == SORT_LIST) return (Meaning){.name = name};
    Element element = field->type ? translate_type(translator, node->type)->element : narrowed(translator, ELEMENT_I64);
    return (Meaning){.number = formula_variable(&translator->pool, element, name)};
}

Meaning translate_attribute(Translator *translator, const Node *node, size_t index) {
    NodeState *state = &translator->nodes[node->id];
    if (is_set(state->attributes[index])) return state->attributes[index];
    const Term *term =
        node->matched ? required_attribute(&translator->subject->typed, node, index) : node->attributes.items[index];
    bool derived = term && !state->pending[index];
    state->pending[index] = true;
    Frame frame = rule_frame(translator);
    Meaning meaning = derived ? evaluate(translator, &frame, term) : unknown_attribute(translator, node, index);
    if (!is_set(state->attributes[index])) state->attributes[index] = meaning;
    return state->attributes[index];
}

// ---- Terms

static Formula *number_of(Translator *translator, const Frame *frame, const Term *term) {
    return evaluate(translator, frame, term).number;
}

// A number that is the same for equal lists, types or values.
static Formula *identity_of(Translator *translator, Meaning meaning) {
    if (meaning.number) return meaning.number;
    if (meaning.name)
        return formula_variable(&translator->pool, ELEMENT_U64,
                                arena_format(module_of(translator)->scratch, "identity(%s)", meaning.name));
    uint64_t address = meaning.list ? (uintptr_t)meaning.list : (uintptr_t)meaning.type;
    return formula_constant(&translator->pool, (Scalar){ELEMENT_U64, address});
}

static Formula *load_at(Translator *translator, const Frame *frame, const Type *type, Formula *address) {
    Pool *pool = &translator->pool;
    translator->lanes_differ |= lanes_of(type) > 1;
    Formula *size = lane_number(translator, (int)element_bytes(type->element));
    Formula *offset = APPLY(pool, "*", wrapped_lane(translator, frame, type), size);
    // No access wraps around the end of a narrow address space.
    address = APPLY(pool, "+", formula_convert(pool, ELEMENT_U64, address), formula_convert(pool, ELEMENT_U64, offset));
    Element stored = type->element == ELEMENT_BOOL ? ELEMENT_U8 : type->element;
    Formula *loaded = formula_make(pool, (Formula){FORMULA_LOAD, stored, .arguments = &address, .count = 1});
    return formula_convert(pool, type->element, loaded);
}

static Formula *list_item_at(Translator *translator, Meaning list, Formula *index, Element element) {
    Pool *pool = &translator->pool;
    index = formula_convert(pool, ELEMENT_I64, index);
    if (!list.list)
        return formula_make(pool, (Formula){FORMULA_VARIABLE, element, list.name, .arguments = &index, .count = 1});
    Formula *item = formula_integer(pool, element, 0);
    for (int64_t i = -(int64_t)list.list->count; i < (int64_t)list.list->count; i++) {
        Formula *here = APPLY(pool, "==", index, formula_integer(pool, ELEMENT_I64, i));
        item = APPLY(pool, "?", here, formula_integer(pool, element, list_item(list.list, i)), item);
    }
    return item;
}

// A builtin that asks about the settings or about a matched value. Either answer is possible.
static Formula *open_question(Translator *translator, const Term *call, const Meaning *arguments, Element element) {
    const char *name = call->builtin->name;
    if (same_text(name, "relaxed")) {
        translator->asked_relaxed = true;
        return formula_integer(&translator->pool, ELEMENT_BOOL, translator->setting.relaxed);
    }
    for (size_t i = 0; i < call->arguments.count; i++)
        if (arguments[i].name) name = arena_format(module_of(translator)->scratch, "%s(%s)", name, arguments[i].name);
    Formula *settled = map_get(&translator->settled, name, strlen(name));
    return settled ? formula_convert(&translator->pool, element, settled)
                   : formula_variable(&translator->pool, element, name);
}

static bool try_to_fold(Translator *translator, const Term *call, const Meaning *arguments, Element element,
                        Meaning *result) {
    Concrete *known = NEW_ARRAY(module_of(translator)->scratch, Concrete, call->arguments.count), folded = {0};
    for (size_t i = 0; i < call->arguments.count; i++) {
        const Formula *number = arguments[i].number;
        if (arguments[i].name || (number && !is_constant(number))) return false;
        known[i] = (Concrete){number ? number->value : (Scalar){0}, arguments[i].type, arguments[i].list};
    }
    if (!fold_builtin(module_of(translator), call->builtin, element, known, &folded)) return false;
    *result = (Meaning){folded.list ? NULL : formula_constant(&translator->pool, folded.number), .list = folded.list};
    return true;
}

static Meaning evaluate_call(Translator *translator, const Frame *frame, const Term *call, Element element) {
    const Builtin *builtin = call->builtin;
    Pool *pool = &translator->pool;
    size_t count = call->arguments.count;
    Meaning *arguments = NEW_ARRAY(pool->module->scratch, Meaning, count + 2), result = {0};
    for (size_t i = 0; i < count; i++) {
        arguments[i] = evaluate(translator, frame, call->arguments.items[i]);
        if (!i && same_text(builtin->name, "?") && is_constant(arguments[0].number))
            return evaluate(translator, frame, call->arguments.items[is_zero(arguments[0].number) ? 2 : 1]);
        if (builtin->code_for_other_sorts && builtin->result == 'b')
            arguments[i] = (Meaning){.number = identity_of(translator, arguments[i])};
    }
    if (try_to_fold(translator, call, arguments, element, &result)) return result;
    if (same_text(builtin->name, "load"))
        return (Meaning){.number = load_at(translator, frame, arguments[0].type, arguments[1].number)};
    if (same_text(builtin->name, "["))
        return (Meaning){.number = list_item_at(translator, arguments[0], arguments[1].number, element)};
    if (!count || strchr(builtin->parameters, 'v') || same_text(builtin->name, "count"))
        return (Meaning){.number = open_question(translator, call, arguments, element)};
    if (call->sort != SORT_NUMBER || strchr(builtin->parameters, 'l'))
        session_fail(pool->module->session, "`%s` has no SMT form for lists that are not known", builtin->name);
    Formula **numbers = NEW_ARRAY(pool->module->scratch, Formula *, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = arguments[i].type ? formula_integer(pool, arguments[i].type->element, 0) : arguments[i].number;
    return (Meaning){.number = formula_call(pool, builtin, element, numbers, count)};
}

static const List *evaluate_list(Translator *translator, const Frame *frame, const Term *list) {
    Module *module = module_of(translator);
    int64_t *items = NEW_ARRAY(module->scratch, int64_t, list->arguments.count + 1);
    for (size_t i = 0; i < list->arguments.count; i++) {
        const Formula *item = number_of(translator, frame, list->arguments.items[i]);
        if (!is_constant(item)) session_fail(module->session, "a list of numbers that are not known has no SMT form");
        items[i] = (int64_t)item->value.bits;
    }
    return list_intern(module, items, list->arguments.count);
}

static Formula *evaluate_number(Translator *translator, const Frame *frame, const Term *term, Element element) {
    Pool *pool = &translator->pool;
    switch (term->kind) {
    case TERM_INTEGER: {
        Scalar written = {ELEMENT_U64, strtoull(term->text, NULL, 0)};
        translator->cut_number |= !scalar_fits_unsigned(written, element_bits(element));
        return formula_constant(pool, scalar_convert(element, written));
    }
    case TERM_FLOAT: return formula_constant(pool, scalar_from_double(element, strtod(term->text, NULL)));
    case TERM_FEATURE:
        return formula_variable(pool, ELEMENT_BOOL, arena_format(pool->module->scratch, "feature %zu", term->index));
    case TERM_OPCODE: {
        int code = 0;
        while (term->row->table->rows.items[code] != term->row) code++;
        return formula_integer(pool, narrowed(translator, ELEMENT_I64), code);
    }
    case TERM_LANE: translator->lanes_differ = true; return formula_convert(pool, element, frame->lane);
    case TERM_OPERAND: {
        Formula *lane = wrapped_lane(translator, frame, type_in(translator, &frame->instance, term->type));
        return translate_node(translator, actual_node(frame, term->node), 0, lane);
    }
    default: break;
    }
    Frame moved = *frame;
    moved.lane = formula_convert(pool, ELEMENT_U64, number_of(translator, frame, term->arguments.items[1]));
    moved.lanes = 0;
    return number_of(translator, &moved, term->arguments.items[0]);
}

static Meaning evaluate(Translator *translator, const Frame *frame, const Term *term) {
    switch (term->kind) {
    case TERM_TYPE: return (Meaning){.type = type_in(translator, &frame->instance, term->type)};
    case TERM_VALUE: return (Meaning){.name = node_name(translator, actual_node(frame, term->node))};
    case TERM_ATTRIBUTE: return translate_attribute(translator, frame->row ? frame->node : term->node, term->index);
    case TERM_LIST: return (Meaning){.list = evaluate_list(translator, frame, term)};
    default: break;
    }
    Element element = term->sort == SORT_NUMBER ? instance_element(&frame->instance, term->element) : ELEMENT_I64;
    element = narrowed(translator, element);
    if (term->kind == TERM_CALL) return evaluate_call(translator, frame, term, element);
    return (Meaning){.number = evaluate_number(translator, frame, term, element)};
}

// ---- Guards

// Takes `count(p) == 8` as a fact, so that what is computed from the length is a constant.
static bool settle_length(Translator *translator, const Term *term, const Formula *truth) {
    if (!is_call(term, "==") || !is_call(term->arguments.items[0], "count") || truth->builtin != term->builtin)
        return false;
    bool first = is_constant(truth->arguments[0]);
    Formula *length = truth->arguments[first], *constant = truth->arguments[!first];
    if (length->kind != FORMULA_VARIABLE || !is_constant(constant)) return false;
    map_set(&translator->settled, length->name, strlen(length->name), constant);
    return true;
}

// A narrowed instance leaves out the conditions that only its widths break, which makes the claim stronger.
static Formula *assume(Translator *translator, Formula *guard, const Frame *frame, const Term *term) {
    if (is_zero(guard)) return guard;
    if (is_call(term, "&&"))
        return assume(translator, assume(translator, guard, frame, term->arguments.items[0]), frame,
                      term->arguments.items[1]);
    Formula *truth = number_of(translator, frame, term);
    if (settle_length(translator, term, truth)) return guard;
    return translator->setting.narrowed && is_zero(truth) ? guard : APPLY(&translator->pool, "&&", guard, truth);
}

// The result of its operand that a `field` names, or -1 if the operand's results are not known.
static int field_index(Translator *translator, const Node *node) {
    if (!node->row || !same_text(node->row->name, "field")) return -1;
    const Node *whole = node->operands.items[0];
    size_t count = (whole->same ? whole->same : whole)->fields.count;
    const Formula *index = translate_attribute(translator, node, 0).number;
    return is_constant(index) && index->value.bits < count ? (int)index->value.bits : -1;
}

// The signature of `field` says nothing of its type.
static bool field_fits(Translator *translator, const Node *node) {
    int index = field_index(translator, node);
    if (index < 0) return true;
    const Node *whole = node->operands.items[0];
    return instance_type(translator->instance, (whole->same ? whole->same : whole)->fields.items[index]) ==
           instance_type(translator->instance, node->type);
}

Formula *translate_guard(Translator *translator) {
    const TypedRule *rule = &translator->subject->typed;
    Formula *guard = formula_integer(&translator->pool, ELEMENT_BOOL, 1);
    EACH_ITEM (Node *, node, rule->typing.matched) {
        if (!field_fits(translator, *node)) return formula_integer(&translator->pool, ELEMENT_BOOL, 0);
        if (!(*node)->row || !(*node)->row->where) continue;
        Frame frame = frame_of(translator, *node, NULL, 0);
        guard = assume(translator, guard, &frame, frame.row->where);
    }
    Frame frame = rule_frame(translator);
    EACH_ITEM (const Term *, condition, rule->conditions) guard = assume(translator, guard, &frame, *condition);
    EACH_ITEM (Node *, node, rule->built)
        if (!is_zero(guard) && !field_fits(translator, *node))
            session_fail(module_of(translator)->session, "it builds a `field` of the wrong type");
    return guard;
}

// ---- Nodes

// Of several aliases, the one that the rule replaces.
static const char *function_name(const Translator *translator, const Row *row) {
    const char *root = translator->subject->typed.pattern->row->name;
    if (!row->aliases.count) return row->name;
    return find_name(&row->aliases, root) >= 0 ? root : row->aliases.items[0];
}

// An op without a meaning is some function of its attributes and operands.
static Formula *opaque_node(Translator *translator, const Node *node, size_t field, Formula *lane, Element element) {
    Arena *arena = module_of(translator)->scratch;
    const Row *row = node->row;
    bool elementwise = row->flags & ROW_ELEMENTWISE;
    Formulas arguments = {0};
    translator->lanes_differ |= !elementwise;
    if (!elementwise) ARRAY_PUSH(arena, &arguments, lane);
    for (size_t i = 0; i < row->attributes.count; i++)
        ARRAY_PUSH(arena, &arguments, identity_of(translator, translate_attribute(translator, node, i)));
    EACH_ITEM (Node *, operand, node->operands) {
        int lanes = elementwise ? 1 : lanes_of(translate_type(translator, (*operand)->type));
        for (int i = 0; i < lanes; i++)
            ARRAY_PUSH(arena, &arguments,
                       translate_node(translator, *operand, 0, elementwise ? lane : lane_number(translator, i)));
    }
    if (node->rest)
        ARRAY_PUSH(arena, &arguments,
                   formula_variable(&translator->pool, ELEMENT_U64, translator->nodes[node->rest->id].tree->rest));
    const char *name = function_name(translator, row);
    if (field) name = arena_format(arena, "%s.%zu", name, field);
    if (row->flags & ROW_UNIQUE) name = node_name(translator, node);
    return formula_make(&translator->pool, (Formula){FORMULA_OPAQUE, element, name, .arguments = arguments.items,
                                                     .count = arguments.count});
}

static Formula *node_formula(Translator *translator, const Node *node, size_t field, Formula *lane) {
    const Type *type = translate_type(translator, node->fields.count ? node->fields.items[field] : node->type);
    Element element = type->kind == TYPE_VOID ? ELEMENT_BOOL : type->element;
    if (!node->row) {
        bool by_lane = lanes_of(type) > 1 && translator->lanes_differ;
        const char *name = node_name(translator, node);
        return formula_make(&translator->pool,
                            (Formula){FORMULA_VARIABLE, element, name, .arguments = &lane, .count = by_lane});
    }
    int index = field_index(translator, node);
    if (index >= 0) return translate_node(translator, node->operands.items[0], (size_t)index, lane);
    if (!node->row->means) return opaque_node(translator, node, field, lane, element);
    Frame frame = frame_of(translator, node, lane, lanes_of(type));
    return number_of(translator, &frame, frame.row->meanings.items[field]);
}

Formula *translate_node(Translator *translator, const Node *node, size_t field, Formula *lane) {
    if (node->same) node = node->same;
    NodeState *state = &translator->nodes[node->id];
    if (state->lane != lane || state->field != field) {
        state->value = node_formula(translator, node, field, lane);
        state->lane = lane;
        state->field = field;
    }
    return state->value;
}

// ---- Stores

static const Term *store_of(const TypedRow *row) {
    bool plain = row->meanings.count && row->meanings.items[0]->sort == SORT_EFFECT;
    return plain ? row->meanings.items[0] : row->effect;
}

bool node_stores(const Translator *translator, const Node *node) {
    return node->row && node->row->flags & ROW_WRITES && (!node->row->means || store_of(row_of(translator, node)));
}

// The lanes of the first vector in a term that has no index, or 1.
static int stored_lanes(const Translator *translator, const Frame *frame, const Term *term) {
    if (is_call(term, "load"))
        term = term->arguments.items[0];
    else if (term->kind != TERM_OPERAND) {
        int lanes = 1;
        for (size_t i = term->kind == TERM_AT_LANE; i < term->arguments.count && lanes == 1; i++)
            lanes = stored_lanes(translator, frame, term->arguments.items[i]);
        return lanes;
    }
    return lanes_of(type_in(translator, &frame->instance, term->type));
}

Write translate_write(Translator *translator, const Node *node, Formula *lane) {
    Formula *first = lane_number(translator, 0);
    if (!node->row->means) return (Write){NULL, opaque_node(translator, node, 0, first, ELEMENT_U64), 1};
    Frame frame = frame_of(translator, node, first, 1);
    const Term *store = store_of(frame.row);
    Write write = {number_of(translator, &frame, store->arguments.items[0]), NULL,
                   stored_lanes(translator, &frame, store)};
    frame.lane =
        write.count > 1 ? APPLY(&translator->pool, "&", lane, lane_number(translator, write.count - 1)) : first;
    frame.lanes = write.count;
    write.value = number_of(translator, &frame, store->arguments.items[1]);
    if (write.value->element == ELEMENT_BOOL) write.value = formula_convert(&translator->pool, ELEMENT_U8, write.value);
    return write;
}
