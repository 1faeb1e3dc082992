// Finds rules that never stop, by running them. The result of each rule, with unknown values at its leaves, is
// rewritten as the engine would rewrite it, while the types narrow to those at which each step applies. A run is given
// up where the next step depends on what only the engine can know, so a loop that is reported is real.
#include "typed.h"

enum { MAX_STEPS = 128 };

// A value of the run. Attributes are the same if their texts are.
typedef struct Sample Sample;
struct Sample {
    const Row *row; // null for an unknown value
    Variable type;
    Names attributes;
    ARRAY(Sample *) operands;
    Sample *replacement;
    size_t searched; // in which step
};

typedef enum Verdict { VERDICT_NO, VERDICT_UNKNOWN, VERDICT_YES } Verdict;

typedef struct Run {
    Arena *arena;
    const RuleGroup *group;
    const TypedRules *rules;
    Solver solver;
    Sample **bound; // by node id, for the rule being tried
    size_t unknown_count;
    ARRAY(const TypedRule *) steps;
} Run;

static Sample *current(Sample *sample) {
    while (sample->replacement) sample = sample->replacement;
    return sample;
}

static const char *unknown_attribute(Run *run) { return arena_format(run->arena, "?%zu", run->unknown_count++); }

static const char *attribute_text(Run *run, const Term *term) {
    if (term->kind == TERM_ATTRIBUTE) return run->bound[term->node->id]->attributes.items[term->index];
    if (term->kind == TERM_OPCODE) return term->row->name;
    return term->kind == TERM_INTEGER || term->kind == TERM_FLOAT ? term->text : unknown_attribute(run);
}

// The settings that a guard asks for are taken to be in force.
static bool surely_holds(Run *run, const Term *term) {
    if (term->kind != TERM_CALL) return term->kind == TERM_FEATURE;
    const char *name = term->builtin->name;
    const Term *const *arguments = term->arguments.items;
    if (same_text(name, "&&")) return surely_holds(run, arguments[0]) && surely_holds(run, arguments[1]);
    if (same_text(name, "identical"))
        return same_text(attribute_text(run, arguments[0]), attribute_text(run, arguments[1]));
    return same_text(name, "relaxed") || same_text(name, "has_fma");
}

// Each commutative node takes one bit of `turns`, which says which way round it is tried.
static bool fits(Run *run, const Node *node, Sample *sample, unsigned *turns) {
    sample = run->bound[node->id] = current(sample);
    if (node->same && run->bound[node->same->id] != sample) return false;
    if (!node->row) return true;
    if (node->row != sample->row) return false;
    if (node->rest ? node->operands.count > sample->operands.count : node->operands.count != sample->operands.count)
        return false;
    size_t turn = 0;
    if (node->row->flags & ROW_COMMUTATIVE) {
        turn = *turns & 1;
        *turns >>= 1;
    }
    for (size_t i = 0; i < node->operands.count; i++)
        if (!fits(run, node->operands.items[i], sample->operands.items[i < 2 ? i ^ turn : i], turns)) return false;
    return true;
}

static Sample *new_sample(Run *run, const Node *node, size_t offset) {
    Sample *sample = run->bound[node->id] = NEW(run->arena, Sample);
    *sample = (Sample){.row = node->row, .type = variable_moved(node->type, offset)};
    EACH_ITEM (Node *, operand, node->operands) ARRAY_PUSH(run->arena, &sample->operands, run->bound[(*operand)->id]);
    return sample;
}

static Sample *build_result(Run *run, const TypedRule *rule, size_t offset) {
    EACH_ITEM (Node *, built, rule->built) {
        Sample *sample = new_sample(run, *built, offset);
        EACH_ITEM (const Term *, term, (*built)->attributes)
            ARRAY_PUSH(run->arena, &sample->attributes, attribute_text(run, *term));
        const Node *rest = (*built)->rest;
        for (size_t i = rest ? rest->operands.count : 0; rest && i < run->bound[rest->id]->operands.count; i++)
            ARRAY_PUSH(run->arena, &sample->operands, run->bound[rest->id]->operands.items[i]);
    }
    return run->bound[rule->result->id];
}

static void clear_bindings(Run *run, const TypedRule *rule) {
    run->bound = NEW_ARRAY(run->arena, Sample *, rule->typing.matched.count + rule->built.count);
}

// For a rule whose pattern has been fitted to `root`.
static Verdict apply(Run *run, const TypedRule *rule, Sample *root) {
    ArenaMark mark = arena_mark(run->arena);
    Solver solver = solver_copy(&run->solver);
    size_t offset = solver_append(&solver, &rule->typing.needed);
    EACH_ITEM (Node *, node, rule->typing.matched)
        solver_unify(&solver, run->bound[(*node)->id]->type, variable_moved((*node)->type, offset));
    if (solver.contradicted) {
        arena_release(run->arena, mark);
        return VERDICT_NO;
    }
    EACH_ITEM (const Term *, condition, rule->conditions)
        if (!surely_holds(run, *condition)) return VERDICT_UNKNOWN;
    run->solver = solver;
    root->replacement = build_result(run, rule, offset);
    ARRAY_PUSH(run->arena, &run->steps, rule);
    return VERDICT_YES;
}

static bool folds(const Run *run, const Sample *sample) {
    EACH_ITEM (Sample *, operand, sample->operands)
        if (!current(*operand)->row || !same_text(current(*operand)->row->name, "const")) return false;
    return run->group->generic && sample->operands.count && sample->row->flags & ROW_ELEMENTWISE;
}

static Verdict step_at(Run *run, Sample *root) {
    if (folds(run, root)) return VERDICT_UNKNOWN;
    EACH_ITEM (TypedRule, rule, *run->rules) {
        if (rule->pattern->row != root->row) continue;
        clear_bindings(run, rule);
        unsigned orders = 1;
        EACH_ITEM (Node *, node, rule->typing.matched) orders <<= (*node)->row && (*node)->row->flags & ROW_COMMUTATIVE;
        for (unsigned order = 0; order < orders; order++) {
            Verdict verdict = fits(run, rule->pattern, root, &(unsigned){order}) ? apply(run, rule, root) : VERDICT_NO;
            if (verdict) return verdict;
        }
    }
    return VERDICT_NO;
}

static Verdict step(Run *run, Sample *sample) {
    sample = current(sample);
    if (!sample->row || sample->searched == run->steps.count + 1) return VERDICT_NO;
    sample->searched = run->steps.count + 1;
    Verdict verdict = run->group->backward ? step_at(run, sample) : VERDICT_NO;
    for (size_t i = 0; i < sample->operands.count && !verdict; i++) verdict = step(run, sample->operands.items[i]);
    return verdict || run->group->backward ? verdict : step_at(run, sample);
}

static Sample *start(Run *run, const TypedRule *rule) {
    run->solver = solver_copy(&rule->typing.needed);
    clear_bindings(run, rule);
    for (size_t i = rule->typing.matched.count; i--;) {
        Sample *sample = new_sample(run, rule->typing.matched.items[i], 0);
        while (sample->row && sample->attributes.count < sample->row->attributes.count)
            ARRAY_PUSH(run->arena, &sample->attributes, unknown_attribute(run));
    }
    EACH_ITEM (Node *, node, rule->typing.matched)
        if ((*node)->same) run->bound[(*node)->id]->replacement = run->bound[(*node)->same->id];
    return build_result(run, rule, 0);
}

static _Noreturn void report(const Run *run) {
    Buffer others = {.arena = run->arena};
    const TypedRule *first = NULL;
    EACH_ITEM (TypedRule, rule, *run->rules) {
        size_t i = MAX_STEPS / 2;
        while (i < MAX_STEPS && run->steps.items[i] != rule) i++;
        if (i == MAX_STEPS) continue;
        if (first)
            buffer_print(&others, "%s line %d", others.size ? "," : ", in turn with", rule->pattern->place.line);
        else
            first = rule;
    }
    fail_at((first ? first : run->steps.items[0])->pattern->place, "this rule would apply for ever%s",
            buffer_string(&others));
}

void check_termination(const Program *program, const RuleGroup *group, const TypedRules *rules) {
    EACH_ITEM (TypedRule, rule, *rules) {
        ArenaMark mark = arena_mark(program->arena);
        Run run = {.arena = program->arena, .group = group, .rules = rules};
        for (Sample *root = start(&run, rule); step(&run, root) == VERDICT_YES;)
            if (run.steps.count == MAX_STEPS) report(&run);
        arena_release(program->arena, mark);
    }
}
