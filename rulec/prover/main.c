// Gives each rule its verdict. `docs/proofs.md` describes the command and its report.
#include "judge.h"

#include <stdlib.h>

enum { DEFAULT_EFFORT = 2000000 };

static const char usage[] =
    "usage: prover [--cache FILE] [--effort STEPS] [--only TEXT] [--least PERCENT] GENERIC.ops FILE...";
static const char *const verdict_names[] = {"proved", "bounded", "real-only", "tested", "unchecked", "refuted"};

// What proofs rest on is checked with the rules, but is reported only if it fails.
typedef enum TaskKind { TASK_RULE, TASK_TENSOR_RULE, TASK_COMMUTATIVITY, TASK_BUILTIN } TaskKind;

typedef struct Task {
    TaskKind kind;
    const char *name, *text;
    Subject subject;
    const Builtin *builtin;
    Oracle *oracle;
    Session *session; // its own, while it runs
    Judgement judgement;
} Task;

typedef struct Command {
    Session *session;
    char **words;
    const char *cache, *only;
    unsigned effort, least;
    ARRAY(Task) tasks;
    Table commutative; // the names of the ops that have their task
    bool passed;
} Command;

// ---- Finding the tasks

static void add_task(Command *command, Task task) {
    if (!command->only || strstr(task.name, command->only)) ARRAY_PUSH(&command->session->arena, &command->tasks, task);
}

static void add_rule(Command *command, const Program *program, const Table *rows, const Rule *rule, TaskKind kind) {
    const OpTable *table = ARRAY_LAST(&program->tables);
    Subject subject = {check_rule(program, rule), rows, table->generic || table->narrow_pointers};
    if (is_tensor_rule(&subject.typed)) kind = TASK_TENSOR_RULE;
    add_task(command, (Task){kind, rule->name, rule->text, .subject = subject});
}

static Tree *row_tree(Arena *arena, const Row *row, bool swapped) {
    Tree *tree = arena_copy(arena, &(Tree){.place = row->place, .row = row}, 1, sizeof *tree);
    EACH_ITEM (Field, field, row->attributes) {
        Expression name = {EXPRESSION_NAME, row->place, field->name, {0}};
        ARRAY_PUSH(arena, &tree->attributes, arena_copy(arena, &name, 1, sizeof name));
    }
    for (size_t i = 0; i < row->operands.count; i++) {
        Tree leaf = {.place = row->place, .name = row->operands.items[swapped && i < 2 ? 1 - i : i].name};
        ARRAY_PUSH(arena, &tree->operands, arena_copy(arena, &leaf, 1, sizeof leaf));
    }
    return tree;
}

// A pattern is proved in the order written, and matched in both.
static void add_commutativity(Command *command, const Program *program, const Table *rows, const Row *row) {
    Arena *arena = program->arena;
    char *name = arena_format(arena, "%s.%s", row->table->name, row->name);
    if (!(row->flags & ROW_COMMUTATIVE) || map_get(&command->commutative, name, strlen(name))) return;
    map_set(&command->commutative, name, strlen(name), name);
    Rule rule = {name, "is commutative", row_tree(arena, row, false), .result = row_tree(arena, row, true)};
    add_rule(command, program, rows, arena_copy(arena, &rule, 1, sizeof rule), TASK_COMMUTATIVITY);
}

static bool is_table(const char *path) { return strlen(path) >= 4 && same_text(path + strlen(path) - 4, ".ops"); }

static bool same_folder(const char *left, const char *right) {
    size_t length = (size_t)(file_name(&(File){.path = left}) - left);
    return !strncmp(left, right, length) && !strchr(right + length, '/');
}

static void add_file(Command *command, const char *path) {
    Arena *arena = &command->session->arena;
    Program program = {.arena = arena};
    for (char **word = command->words; *word; word++)
        if (word == command->words ||
            (is_table(*word) && same_folder(*word, path) && !same_text(*word, *command->words)))
            parse_file(&program, *word);
    parse_file(&program, path);
    Table *rows = arena_copy(arena, &(Table){.arena = arena}, 1, sizeof *rows);
    EACH_ITEM (OpTable *, table, program.tables) {
        EACH_ITEM (Row *, row, (*table)->rows) {
            TypedRow typed = check_row(&program, *row);
            map_set(rows, (*row)->name, strlen((*row)->name), arena_copy(arena, &typed, 1, sizeof typed));
            add_commutativity(command, &program, rows, *row);
        }
    }
    EACH_ITEM (RuleGroup *, group, program.groups)
        EACH_ITEM (Rule, rule, (*group)->rules)
            if (!rule->gradient) add_rule(command, &program, rows, rule, TASK_RULE);
}

// ---- Running them

static void judge_task(void *context) {
    Task *task = context;
    Module *module = module_create(task->session);
    if (task->kind == TASK_BUILTIN)
        task->judgement = check_builtin_forms(module, task->oracle, task->builtin);
    else if (task->kind == TASK_TENSOR_RULE)
        task->judgement = test_tensor_rule(module, &task->subject);
    else
        task->judgement = prove_rule(module, task->oracle, &task->subject);
}

static void run_task(Command *command, Task *task) {
    task->session = session_create();
    if (!task->session || !session_attempt(task->session, judge_task, task))
        task->judgement = (Judgement){VERDICT_UNCHECKED, task->session ? task->session->message : "out of memory"};
        // The oracle allocates from the same arena.
#pragma omp critical(answers)
    if (task->judgement.reason)
        task->judgement.reason = arena_format(&command->session->arena, "%s", task->judgement.reason);
    session_destroy(task->session);
}

static bool report(const Command *command) {
    size_t counts[VERDICT_COUNT] = {0}, scalar_rules = 0;
    for (Verdict verdict = VERDICT_PROVED; verdict < VERDICT_COUNT; verdict++) {
        EACH_ITEM (Task, task, command->tasks) {
            bool is_rule = task->kind == TASK_RULE || task->kind == TASK_TENSOR_RULE;
            if (task->judgement.verdict != verdict || (!is_rule && verdict < VERDICT_UNCHECKED)) continue;
            counts[verdict]++;
            scalar_rules += task->kind == TASK_RULE;
            if (verdict != VERDICT_PROVED)
                printf("%s: %s: %s\n    %s\n", task->name, verdict_names[verdict], task->text, task->judgement.reason);
        }
    }
    size_t sound = counts[VERDICT_PROVED] + counts[VERDICT_BOUNDED];
    bool enough = 100 * sound >= command->least * scalar_rules;
    if (scalar_rules)
        printf("%zu of %zu scalar, vector and machine rules are proved or bounded: %.1f%%%s\n", sound, scalar_rules,
               100.0 * (double)sound / (double)scalar_rules, enough ? "" : ", which is too few");
    if (counts[VERDICT_UNCHECKED]) printf("%zu unchecked, which is an error\n", counts[VERDICT_UNCHECKED]);
    printf("%zu proved, %zu bounded, %zu real-only, %zu tested, %zu refuted\n", counts[VERDICT_PROVED],
           counts[VERDICT_BOUNDED], counts[VERDICT_REAL_ONLY], counts[VERDICT_TESTED], counts[VERDICT_REFUTED]);
    return enough && !counts[VERDICT_UNCHECKED] && !counts[VERDICT_REFUTED];
}

static unsigned read_count(const Command *command, const char *word) {
    char *end = NULL;
    unsigned long long count = strtoull(word, &end, 10);
    if (!is_digit(*word) || *end || !count || count > UINT32_MAX) session_fail(command->session, usage);
    return (unsigned)count;
}

static void read_options(Command *command) {
    for (; command->words[0] && command->words[0][0] == '-'; command->words += 2) {
        const char *option = command->words[0], *value = command->words[1];
        if (value && same_text(option, "--cache"))
            command->cache = value;
        else if (value && same_text(option, "--only"))
            command->only = value;
        else if (value && same_text(option, "--effort"))
            command->effort = read_count(command, value);
        else if (value && same_text(option, "--least"))
            command->least = read_count(command, value);
        else
            session_fail(command->session, usage);
    }
    if (!command->words[0] || !command->words[1]) session_fail(command->session, usage);
}

static void run(void *context) {
    Command *command = context;
    command->commutative.arena = &command->session->arena;
    read_options(command);
    for (size_t i = 0; builtin_at(i); i++)
        add_task(command, (Task){TASK_BUILTIN, builtin_at(i)->name, "has an SMT form that equals its C code",
                                 .builtin = builtin_at(i)});
    for (char **word = command->words + 1; *word; word++)
        if (!is_table(*word)) add_file(command, *word);
    if (!command->tasks.count) session_fail(command->session, "no rule has `%s` in its name", command->only);
    Oracle *oracle = oracle_create(command->session, command->cache, command->effort);
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < command->tasks.count; i++) {
        command->tasks.items[i].oracle = oracle;
        run_task(command, &command->tasks.items[i]);
    }
    command->passed = report(command);
}

int main(int argc, char **argv) {
    Command command = {session_create(), argv + (argc > 0), .effort = DEFAULT_EFFORT};
    bool ran = command.session && session_attempt(command.session, run, &command);
    if (!ran) (void)fprintf(stderr, "%s\n", command.session ? command.session->message : "out of memory");
    session_destroy(command.session);
    return !ran ? 2 : !command.passed;
}
