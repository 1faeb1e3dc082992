// The engine and the code that rulec writes, on the table and the rules in `rules/`.
#include "support.h"

#include "ir/builder.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "toy_endless_rules.h"
#include "toy_ops.h"
#include "toy_select_rules.h"
#include "toy_simplify_rules.h"

#include <string.h>

static void use_toy_ops(Module *module) {
    module->machine_ops = toy_ops;
    module->machine_op_count = TOY_OP_COUNT;
}

// A body is written with `;` between its lines.
static Function *parse(Module *module, const char *signature, const char *body) {
    use_toy_ops(module);
    char *text = arena_format(module->arena, "function @f%s {\n%s\n}\n", signature, body);
    for (char *c = text; (c = strchr(c, ';'));) *c = '\n';
    Function *function = NEW(module->arena, Function);
    *function = (Function){.symbol = {.name = "test", .function = function}, .module = module, .arena = module->arena};
    parse_prelude_function(function, text, NULL);
    return function;
}

static const char *text_of(const Function *function) {
    Buffer text = {.arena = function->module->arena};
    print_function(&text, function);
    return buffer_string(&text);
}

// Without `after`, nothing may change.
static void check(Module *module, const RuleSet *rules, const char *signature, const char *before, const char *after) {
    Function *function = parse(module, signature, before);
    rewrite_function(function, rules);
    assert_string_equal(text_of(function), text_of(parse(module, signature, after ? after : before)));
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block) assert_true(value->op->accepts(module, value));
}

static void simplify(Module *module, const char *signature, const char *before, const char *after) {
    check(module, &toy_simplify_rules, signature, before, after);
}

static void choose(Module *module, const char *signature, const char *before, const char *after) {
    check(module, &toy_select_rules, signature, before, after);
}

static void commutative_ops_match_both_ways(Module *module) {
    const char *const inner[] = {"%x, 3", "3, %x"}, *const outer[] = {"%a, 4", "4, %a"};
    const char *const left[] = {"%x, %y", "%y, %x"}, *const right[] = {"%x, %z", "%z, %x"};
    for (int i = 0; i < 4; i++) {
        simplify(module, "(%x: i32) -> i32",
                 arena_format(module->arena, "%%a = add %s; %%b = add %s; return %%b", inner[i / 2], outer[i % 2]),
                 "%b = add %x, 7; return %b");
        simplify(module, "(%x: i8, %y: i8, %z: i8) -> i8",
                 arena_format(module->arena, "%%a = mul %s; %%b = mul %s; %%c = sub %%a, %%b; return %%c", left[i / 2],
                              right[i % 2]),
                 "%a = sub %y, %z; %b = mul %x, %a; return %b");
    }
}

static void rules_fire_only_at_their_types(Module *module) {
    simplify(module, "(%x: u8x16) -> u8x16", "%a = add %x, 200; %b = add %a, 56; return %b", "return %x");
    simplify(module, "(%x: f32) -> f32", "%a = add %x, 0.0; return %a", NULL);
    simplify(module, "(%x: i64) -> i64", "%a = mul %x, 8; return %a", "%a = shl %x, 3; return %a");
    simplify(module, "(%x: f32) -> f32", "%a = mul %x, 2.0; return %a", NULL);
    simplify(module, "(%x: f32) -> f32", "%a: f64 = convert %x; %b: f32 = convert %a; return %b", "return %x");
    simplify(module, "(%x: f32) -> i32", "%a: f64 = convert %x; %b: i32 = convert %a; return %b", NULL);
}

static void result_nodes_get_their_types(Module *module) {
    simplify(module, "(%x: i8x16) -> i8x16", "%a = abs %x; return %a",
             "%l = low_half %x; %a = abs %l; %h = high_half %x; %b = abs %h; %j = join %a, %b; return %j");
    simplify(module, "(%x: f16) -> f16", "%a = sqrt %x; return %a", "%a = add %x, %x; %b = mul %a, %a; return %b");
    simplify(module, "(%m: mask32x4) -> i32x4", "%n = not %m; %a = select %n, i32x4 0, i32x4 1; return %a",
             "%a: i32x4 = convert %m; return %a");
}

static void lists_and_ops_are_attributes(Module *module) {
    simplify(module, "(%x: f32[2,3,4]) -> f32[3,4,2]",
             "%a: f32[3,2,4] = transpose [(1, 0, 2)] %x; %b: f32[3,4,2] = transpose [(0, 2, 1)] %a; return %b",
             "%b: f32[3,4,2] = transpose [(1, 2, 0)] %x; return %b");
    const char *vectors = "(%x: f32[2], %y: f32[2]) -> f32[2,2]";
    simplify(module, vectors,
             "%a: f32[2,2] = broadcast [(1)] %x; %b: f32[2,2] = broadcast [(1)] %y; %c = add %a, %b; return %c",
             "%a = add %x, %y; %b: f32[2,2] = broadcast [(1)] %a; return %b");
    simplify(module, vectors,
             "%a: f32[2,2] = broadcast [(0)] %x; %b: f32[2,2] = broadcast [(1)] %y; %c = add %a, %b; return %c", NULL);
    const char *matrix = "(%x: f32[2,2]) -> f32[2]";
    simplify(module, matrix, "%a: f32[2] = reduce [max, (0)] %x; %b = neg %a; return %b",
             "%a = neg %x; %b: f32[2] = reduce [min, (0)] %a; return %b");
    simplify(module, matrix, "%a: f32[2] = reduce [add, (0)] %x; %b = neg %a; return %b", NULL);
}

static void constants_fold_and_dead_values_go(Module *module) {
    simplify(module, "(%x: i32) -> f32",
             "%u = neg %x; %v = not %u; %a = sub %x, %x; %b = sub %a, 3; %c: f32 = convert %b; return %c",
             "return f32 -3");
}

static void a_lost_use_lets_a_rule_fire(Module *module) {
    const char *signature = "(%x: f32, %y: f32) -> f32",
               *before = "%p = mul %x, %y; %s = add %p, %x; %dead = neg %p; return %s";
    simplify(module, signature, before, "%p = mul %x, %y; %s = add %p, %x; return %s");
    module->relaxed = true;
    simplify(module, signature, before, "%s = fma %x, %y, %x; return %s");
}

// The divisor is defined in a later block, and becomes known only after its users have had their turn.
static void knowledge_spreads_to_earlier_blocks(Module *module) {
    simplify(module, "(%x: f32, %n: i32) -> f32",
             "jump late; early:; %e = exp %c; %f = exp %e; %q = div %x, %f; return %q;"
             "late:; %z = sub %n, %n; %c: f32 = convert %z; jump early",
             "jump late; early:; %e = exp %c; %f = exp %e; %r = div 1.0, %f; %q = mul %x, %r; return %q;"
             "late:; %c: f32 = const 0; jump early");
}

static void edges_swap_with_their_arguments(Module *module) {
    simplify(module, "(%c: bool, %x: i8, %y: i8) -> i8",
             "%n = not %c; branch %n, a(%x), b(%y); a(%p: i8):; return %p; b(%q: i8):; return %q",
             "branch %c, b(%y), a(%x); a(%p: i8):; return %p; b(%q: i8):; return %q");
}

static void selection_sees_users_first(Module *module) {
    const char *signature = "(%x: f32, %y: f32) -> f32", *before = "%p = mul %x, %y; %s = add %y, %p; return %s";
    module->traits.features = TOY_FEATURE_WIDE;
    choose(module, signature, before, "%p = times %x, %y; %s = plus %y, %p; return %s");
    module->traits.features = TOY_FEATURE_FUSED;
    choose(module, signature, before, "%s = times_plus %x, %y, %y; return %s");
}

static void a_where_of_the_result_is_a_guard(Module *module) {
    choose(module, "(%p: ptr, %x: i8)", "%q = add %p, 127; store %q, %x; return",
           "%a = at [127] %p; put %a, %x; return");
    choose(module, "(%p: ptr, %x: i8)", "%q = add %p, 128; store %q, %x; return",
           "%q = plus %p, 128; %a = at [0] %q; put %a, %x; return");
}

static void a_read_moves_past_no_write(Module *module) {
    const char *signature = "(%p: ptr, %x: i32) -> i32", *loaded = "%a = at [0] %p; %m: i32 = mem %a; %l = move %m;";
    Arena *arena = module->arena;
    choose(module, signature, "%l: i32 = load %p; %y = mul %x, %x; %s = add %l, %y; return %s",
           "%y = times %x, %x; %a = at [0] %p; %m: i32 = mem %a; %s = plus %y, %m; return %s");
    choose(module, signature, "%l: i32 = load %p; store %p, %x; %s = add %l, %x; return %s",
           arena_format(arena, "%s %s", loaded, "%b = at [0] %p; put %b, %x; %s = plus %l, %x; return %s"));
    choose(module, signature, "%l: i32 = load %p; jump next; next:; %s = add %l, %x; return %s",
           arena_format(arena, "%s %s", loaded, "jump next; next:; %s = plus %l, %x; return %s"));
    choose(module, signature, "%l: i32 = load %p; %s = add %l, %l; return %s",
           arena_format(arena, "%s %s", loaded, "%s = plus %l, %l; return %s"));
    choose(module, signature,
           arena_format(arena, "%s %s", loaded, "%b = at [0] %p; put %b, %x; %s = sub %x, %l; return %s"), NULL);
}

static void a_form_follows_its_new_user(Module *module) {
    choose(module, "(%p: ptr, %x: i32) -> i32",
           "%a = at [4] %p; %m: i32 = mem %a; %l = move %m; %s = sub %x, %l; return %s",
           "%c: i32 = const -1; %a = at [4] %p; %m: i32 = mem %a; %t = times %m, %c; %s = plus %x, %t; return %s");
}

static void further_operands_pass_through(Module *module) {
    use_toy_ops(module);
    Function *function = module_add_function(module, "f", LINKAGE_LOCAL);
    Value *arguments[3];
    for (int i = 0; i < 3; i++) arguments[i] = function_add_parameter(function, "x", type_scalar(module, ELEMENT_I8));
    Builder builder = builder_at_end(function_entry(function));
    builder.origin = &(Origin){.line = 7};
    Value *none = build_call(&builder, function, NULL, 0), *call = build_call(&builder, function, arguments, 3);
    rewrite_function(function, &toy_select_rules);
    assert_true(value_is(none, OP_CALL) && value_is(call, TOY_INVOKE));
    assert_ptr_equal(call->attributes[TOY_INVOKE_CALLEE].symbol, &function->symbol);
    assert_int_equal(call->operand_count, 3);
    assert_ptr_equal(operand(call, 2), arguments[2]);
    assert_ptr_equal(operand(call, 0)->origin, builder.origin);
}

static void run_endless(Module *module) {
    rewrite_function(parse(module, "(%x: i8) -> i8", "%y = neg %x; return %y"), &toy_endless_rules);
}

static void a_loop_through_guards_is_stopped(Module *module) {
    assert_refused(module, run_endless, "does not end; the last rule is at rules/toy.rules:");
}

static void meanings_evaluate(Module *module) {
    Function *function =
        parse(module, "(%x: u8, %p: ptr, %v: i16x4)",
              "%s = plus_carry %x, %x; %m: i16x4 = mem %p; put %p, %v; jump_if [1] %x, %x, a, a; a:; return");
    const Value *carry = function->first->first, *load = carry->next, *store = load->next, *jump = store->next;
    uint8_t result[2], numbers[] = {200, 100};
    carry->op->evaluate(carry, (const void *[]){&numbers[0], &numbers[1]}, result, 1);
    assert_memory_equal(result, ((uint8_t[]){44, 1}), 2);
    for (int first = 0; first < 2; first++) {
        jump->op->evaluate(jump, (const void *[]){&numbers[first], &numbers[!first]}, result, 1);
        assert_int_equal(result[0], first);
    }
    int16_t lanes[] = {1, -2, 3, -4}, memory[5] = {0}, loaded[4];
    uint64_t address = (uintptr_t)memory;
    store->op->evaluate(store, (const void *[]){&address, lanes}, NULL, 0);
    assert_memory_equal(memory, ((int16_t[]){1, -2, 3, -4, 0}), sizeof memory);
    load->op->evaluate(load, (const void *[]){&address}, loaded, 4);
    assert_memory_equal(loaded, lanes, sizeof lanes);
}

static void columns_are_initializers(Module *module) {
    (void)module;
    static const int costs[TOY_OP_COUNT][2] = {
#include "toy_cost.inc"
    };
    assert_int_equal(costs[TOY_PLUS - OP_COUNT][0], 1);
    assert_int_equal(costs[TOY_TIMES - OP_COUNT][1], 4);
    assert_int_equal(costs[TOY_MOVE - OP_COUNT][0], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(commutative_ops_match_both_ways),
        MODULE_TEST(rules_fire_only_at_their_types),
        MODULE_TEST(result_nodes_get_their_types),
        MODULE_TEST(lists_and_ops_are_attributes),
        MODULE_TEST(constants_fold_and_dead_values_go),
        MODULE_TEST(a_lost_use_lets_a_rule_fire),
        MODULE_TEST(knowledge_spreads_to_earlier_blocks),
        MODULE_TEST(edges_swap_with_their_arguments),
        MODULE_TEST(selection_sees_users_first),
        MODULE_TEST(a_where_of_the_result_is_a_guard),
        MODULE_TEST(a_read_moves_past_no_write),
        MODULE_TEST(a_form_follows_its_new_user),
        MODULE_TEST(further_operands_pass_through),
        MODULE_TEST(a_loop_through_guards_is_stopped),
        MODULE_TEST(meanings_evaluate),
        MODULE_TEST(columns_are_initializers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
