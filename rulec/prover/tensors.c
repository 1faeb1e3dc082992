// Tests a rule about tensor primitives. The pattern is built as IR with seeded shapes and attributes, drawing again at
// each node until the op's shape rule accepts it. Where the guard holds the result is built too, and the interpreter
// computes both.
#include "judge.h"

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/tensor_shape.h"

#include <inttypes.h>

enum { MAX_TRIALS = 5000, ENOUGH_TESTS = 200, MAX_DRAWS = 200, GUARD_SAMPLES = 200, LARGEST_RANK = 4, SHOWN = 12 };

typedef struct Trial {
    Module *module;
    const Subject *subject;
    uint64_t seed;
    Instance instance;
    Builder builder;
    Value **values;  // by node
    void **elements; // by node
    bool relaxed;
} Trial;

static bool asks_shape(const Term *term) {
    EACH_ITEM (const Term *, argument, term->arguments)
        if (asks_shape(*argument)) return true;
    return term->builtin && strchr(term->builtin->parameters, 'S');
}

static int generic_code(const Row *row) {
    for (int code = 0; row && code < OP_COUNT; code++)
        if (same_text(generic_ops[code].name, row->name)) return code;
    return -1;
}

static bool has_primitive(const Nodes *nodes) {
    EACH_ITEM (Node *, node, *nodes) {
        int code = generic_code((*node)->row);
        if (code >= 0 && is_tensor_primitive(&generic_ops[code])) return true;
    }
    return false;
}

bool is_tensor_rule(const TypedRule *rule) {
    EACH_ITEM (const Term *, condition, rule->conditions)
        if (asks_shape(*condition)) return true;
    bool only_tensors = solver_set(&rule->typing.needed, rule->pattern->type.shape) == SHAPE_TENSOR;
    if (only_tensors && rule->pattern->row->flags & ROW_PRELUDE) return true;
    return has_primitive(&rule->typing.matched) || has_primitive(&rule->built);
}

// ---- Drawing

static int64_t draw(Trial *trial, int64_t count) { return (int64_t)(hash_word(0, ++trial->seed) % (uint64_t)count); }

static Element draw_element(Trial *trial, size_t class) {
    const Type *bound = instance_bound(&trial->instance, class);
    for (;;) {
        Element element = bound ? bound->element : draw(trial, 2) ? ELEMENT_F32 : (Element)draw(trial, ELEMENT_COUNT);
        if (solver_set(trial->instance.solver, class) >> element & 1) return element;
    }
}

static const Type *draw_type(Trial *trial, Variable variable) {
    Element element = draw_element(trial, variable.element);
    const Type *alike = instance_bound(&trial->instance, variable.shape);
    if (alike) return type_with_element(trial->module, alike, element);
    int64_t sizes[LARGEST_RANK];
    for (int axis = 0; axis < LARGEST_RANK; axis++) sizes[axis] = draw(trial, 6) ? 2 + draw(trial, 2) : 1;
    return type_tensor(trial->module, element, sizes, (int)draw(trial, LARGEST_RANK + 1));
}

// A list that may suit an attribute of this name, given the rank of the op's first operand.
static const List *draw_list(Trial *trial, const char *name, int rank) {
    int64_t items[MAX_RANK], count = 0;
    if (same_text(name, "permutation")) {
        for (; count < rank; count++) {
            int64_t other = draw(trial, count + 1);
            items[count] = count;
            items[count] = items[other];
            items[other] = count;
        }
    } else if (same_text(name, "axes")) {
        for (int axis = 0; axis < LARGEST_RANK; axis++)
            if (draw(trial, 2)) items[count++] = axis;
    } else {
        bool from_zero = same_text(name, "low") || same_text(name, "high") || same_text(name, "starts");
        for (; count < rank; count++) items[count] = !from_zero + !draw(trial, 3);
    }
    return list_intern(trial->module, items, (size_t)count);
}

static Attribute draw_attribute(Trial *trial, const Node *node, size_t index, const Type *type) {
    static const Opcode combines[] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX, OP_AND, OP_OR};
    const Field *field = &node->row->attributes.items[index];
    if (field->sort == SORT_OP) return attribute_integer(combines[draw(trial, COUNT_OF(combines))]);
    if (field->type) return (Attribute){.bits = sample_number(type->element, ++trial->seed, trial->relaxed).bits};
    if (field->sort == SORT_NUMBER) return attribute_integer(draw(trial, 3));
    if (field->sort != SORT_LIST) session_fail(trial->module->session, "it has an attribute that cannot be drawn");
    int code = generic_code(node->row), rank = type_rank(trial->values[node->operands.items[0]->id]->type);
    return attribute_list(draw_list(trial, field->name, code == OP_CONV || code == OP_WINDOW ? rank - 2 : rank));
}

// ---- Building

static Attribute attribute_of(Meaning meaning) {
    return meaning.list ? attribute_list(meaning.list) : (Attribute){.bits = meaning.number->value.bits};
}

// A translator that knows the attributes of the matched nodes so far, but for `open`.
static Translator *translator_of(Trial *trial, const Node *open) {
    Translator *translator = translator_create(trial->subject, &trial->instance, (Setting){.relaxed = trial->relaxed});
    EACH_ITEM (Node *, node, trial->subject->typed.typing.matched) {
        const Value *value = trial->values[(*node)->id];
        for (size_t i = 0; value && *node != open && (*node)->row && i < (*node)->row->attributes.count; i++) {
            const Field *field = &(*node)->row->attributes.items[i];
            Scalar number = {field->type ? value->type->element : ELEMENT_I64, value->attributes[i].bits};
            set_attribute(translator, *node, i,
                          field->sort == SORT_LIST ? (Meaning){.list = value->attributes[i].list}
                                                   : (Meaning){.number = formula_constant(&translator->pool, number)});
        }
    }
    return translator;
}

// Builds the node's op with the type that its shape rule gives. Returns why that fails, or null.
static const char *build_node(Trial *trial, const Node *node, const Type *type, const Attribute *attributes) {
    Module *module = trial->module;
    int code = generic_code(node->row);
    if (code < 0 || node->rest || node->fields.count)
        session_fail(module->session, "`%s` cannot be built as it stands here", node->row->name);
    Value **operands = NEW_ARRAY(module->scratch, Value *, node->operands.count);
    for (size_t i = 0; i < node->operands.count; i++) operands[i] = trial->values[node->operands.items[i]->id];
    Value *value = build(&trial->builder, code, type, operands, node->operands.count, attributes);
    if (is_tensor_primitive(value->op)) {
        Shape shape = shape_of(type);
        const char *problem = tensor_infer_shape(module, value, &shape);
        if (problem) return problem;
        value->type = type_tensor(module, type->element, shape.sizes, shape.rank);
        if (value->type != type && instance_bound(&trial->instance, node->type.shape))
            return arena_format(module->arena, "`%s` gives %s where %s is needed", node->row->name,
                                type_text(module, value->type), type_text(module, type));
    }
    if (!value->op->accepts(module, value)) return node->row->signature;
    instance_bind(&trial->instance, node->type, value->type);
    trial->values[node->id] = value;
    return NULL;
}

static bool is_leaf(const Node *node) { return !node->operands.count; }

// Whether a required attribute is a number, a list or an op as written, or one of a node that is built.
static bool is_at_hand(const Trial *trial, const Term *term) {
    if (!term) return false;
    if (term->kind == TERM_ATTRIBUTE) return trial->values[term->node->id];
    return term->kind == TERM_LIST || term->kind == TERM_OPCODE;
}

// Draws a node and its leaves once. Its other operands are built already.
static bool draw_node(Trial *trial, const Node *node) {
    EACH_ITEM (Node *, operand, node->operands)
        if (is_leaf(*operand) && !draw_node(trial, *operand)) return false;
    if (node->same) return (trial->values[node->id] = trial->values[node->same->id]);
    const Type *type = draw_type(trial, node->type);
    if (!node->row) {
        instance_bind(&trial->instance, node->type, type);
        trial->values[node->id] =
            value_create(trial->builder.block->function, &generic_ops[OP_PARAMETER], type, 0, 0, 0);
        return true;
    }
    Attribute *attributes = NEW_ARRAY(trial->module->scratch, Attribute, node->row->attributes.count);
    for (size_t i = 0; i < node->row->attributes.count; i++)
        attributes[i] = is_at_hand(trial, required_attribute(&trial->subject->typed, node, i))
                            ? attribute_of(translate_attribute(translator_of(trial, node), node, i))
                            : draw_attribute(trial, node, i, type);
    return !build_node(trial, node, type, attributes);
}

static bool draw_pattern(Trial *trial, const Node *node) {
    EACH_ITEM (Node *, operand, node->operands)
        if (!is_leaf(*operand) && !draw_pattern(trial, *operand)) return false;
    Instance before = trial->instance;
    for (int i = 0; i < MAX_DRAWS; i++) {
        trial->instance = instance_copy(&before);
        if (draw_node(trial, node)) return true;
    }
    return false;
}

// An op does not check that the types which the rule names alike are so.
static bool types_match(const Trial *trial) {
    EACH_ITEM (Node *, node, trial->subject->typed.typing.matched)
        if (instance_type(&trial->instance, (*node)->type) != trial->values[(*node)->id]->type) return false;
    return true;
}

// Only questions such as `known(x)` are still open.
static bool guard_can_hold(Translator *translator) {
    Formula *guard = translate_guard(translator);
    Formulas parts = formula_parts(&translator->pool, guard);
    for (uint64_t seed = 0; seed < GUARD_SAMPLES && !is_zero(guard); seed++) {
        formulas_sample(&translator->pool, &parts, seed, false);
        if (guard->value.bits) return true;
    }
    return false;
}

static const char *build_result(Trial *trial, Translator *translator) {
    EACH_ITEM (Node *, built, trial->subject->typed.built) {
        const Node *node = *built;
        Attribute *attributes = NEW_ARRAY(trial->module->scratch, Attribute, node->attributes.count);
        for (size_t i = 0; i < node->attributes.count; i++)
            attributes[i] = attribute_of(translate_attribute(translator, node, i));
        const char *problem = build_node(trial, node, translate_type(translator, node->type), attributes);
        if (problem) return problem;
    }
    return NULL;
}

// ---- Running

// Null if the model would return an error.
static const void *compute(Trial *trial, const Node *node) {
    if (node->same) node = node->same;
    if (trial->elements[node->id]) return trial->elements[node->id];
    const Value *value = trial->values[node->id];
    const void **operands = NEW_ARRAY(trial->module->scratch, const void *, node->operands.count);
    for (size_t i = 0; i < node->operands.count; i++) {
        operands[i] = compute(trial, node->operands.items[i]);
        if (!operands[i]) return NULL;
    }
    void *elements = arena_allocate(trial->module->scratch, type_bytes(value->type) + 1, 1);
    bool tame = trial->relaxed || draw(trial, 2);
    for (size_t i = 0; !node->row && i < (size_t)value->type->element_count; i++)
        scalar_store(elements, i, sample_number(value->type->element, ++trial->seed, tame));
    if (node->row && interpret_value(trial->module, value, operands, elements) != MODEL_OK) return NULL;
    return trial->elements[node->id] = elements;
}

static Buffer describe_pattern(Trial *trial, const Translator *translator) {
    Buffer text = {.arena = trial->module->arena};
    buffer_append_string(&text, "at");
    EACH_ITEM (Node *, node, trial->subject->typed.typing.matched) {
        const Value *value = trial->values[(*node)->id];
        if ((*node)->same) continue;
        buffer_print(&text, "\n    %s: %s", node_name(translator, *node), type_text(trial->module, value->type));
        for (size_t i = 0; i < value->op->attribute_count; i++) {
            if (value->op->attributes[i].kind != ATTRIBUTE_LIST) continue;
            buffer_print(&text, ", %s", value->op->attributes[i].name);
            for (size_t k = 0; k < value->attributes[i].list->count; k++)
                buffer_print(&text, " %" PRId64, value->attributes[i].list->items[k]);
        }
        const void *elements = is_leaf(*node) ? compute(trial, *node) : NULL;
        for (size_t i = 0; elements && i < (size_t)value->type->element_count && i <= SHOWN; i++) {
            buffer_append_string(&text, i == SHOWN ? ", ..." : i ? ", " : " = ");
            if (i < SHOWN) print_number(&text, scalar_load(value->type->element, elements, i));
        }
    }
    return text;
}

// How the two sides differ, or null.
static const char *find_difference(Trial *trial, const void *before) {
    const TypedRule *rule = &trial->subject->typed;
    const Type *type = trial->values[rule->pattern->id]->type;
    const void *after = compute(trial, rule->result);
    if (!after) return "an index is out of range after the rule only";
    for (size_t i = 0; i < (size_t)type->element_count; i++) {
        Scalar old = scalar_load(type->element, before, i), new = scalar_load(type->element, after, i);
        if (numbers_agree(old, new, trial->relaxed) || (trial->relaxed && !is_finite(old))) continue;
        Buffer text = {.arena = trial->module->arena};
        buffer_print(&text, "element %zu: ", i);
        print_number(&text, old);
        buffer_append_string(&text, " before, ");
        print_number(&text, new);
        buffer_append_string(&text, " after");
        return buffer_string(&text);
    }
    return NULL;
}

// Unchecked if the rule does not apply to what was drawn.
static Judgement run_trial(Trial *trial) {
    const TypedRule *rule = &trial->subject->typed;
    Judgement skipped = {VERDICT_UNCHECKED, NULL};
    if (!draw_pattern(trial, rule->pattern) || !types_match(trial)) return skipped;
    Translator *translator = translator_of(trial, NULL);
    const void *before = guard_can_hold(translator) ? compute(trial, rule->pattern) : NULL;
    if (!before) return skipped;
    trial->relaxed &= translator->asked_relaxed;
    const char *problem = build_result(trial, translator);
    if (!problem) problem = find_difference(trial, before);
    if (!problem) return (Judgement){VERDICT_TESTED, NULL};
    Buffer text = describe_pattern(trial, translator);
    buffer_print(&text, "\n    %s", problem);
    return (Judgement){VERDICT_REFUTED, buffer_string(&text)};
}

Judgement test_tensor_rule(Module *module, const Subject *subject) {
    const TypedRule *rule = &subject->typed;
    Builder builder = builder_at_end(function_entry(module_add_function(module, "trial", LINKAGE_LOCAL)));
    size_t nodes = rule->typing.matched.count + rule->built.count;
    int tests = 0, rough = 0;
    for (uint64_t i = 0; i < MAX_TRIALS && tests < ENOUGH_TESTS; i++) {
        ArenaMark mark = arena_mark(module->scratch);
        Trial trial = {module,
                       subject,
                       i << 32,
                       instance_create(module, &rule->typing.needed),
                       builder,
                       NEW_ARRAY(module->scratch, Value *, nodes),
                       NEW_ARRAY(module->scratch, void *, nodes),
                       i % 2};
        Judgement judgement = run_trial(&trial);
        arena_release(module->scratch, mark);
        if (judgement.verdict == VERDICT_REFUTED) return judgement;
        tests += judgement.verdict == VERDICT_TESTED;
        rough += judgement.verdict == VERDICT_TESTED && trial.relaxed;
    }
    return (Judgement){tests >= MIN_TESTS ? VERDICT_TESTED : VERDICT_UNCHECKED,
                       arena_format(module->arena, "tensor primitives have no SMT form; %d seeded graphs agree %s",
                                    tests, rough ? "up to rounding" : "exactly")};
}
