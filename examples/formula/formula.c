// Compiles a formula in x to a loop over an array, and runs it on the other arguments.
#include <ingot.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Reader {
    const char *next;
    ingot_builder *builder;
    ingot_block block;
    ingot_value x;
} Reader;

static _Noreturn void fail(const char *cause, const char *detail) {
    fprintf(stderr, "%s%s\n", cause, detail);
    exit(1);
}

static void check(ingot_error *error) {
    if (error) fail(ingot_error_message(error), "");
}

static ingot_value unary(const Reader *reader, const char *op, const char *type, ingot_value x) {
    return ingot_builder_add_op(reader->builder, reader->block, op, type, &x, 1, NULL, 0);
}

static ingot_value binary(const Reader *reader, const char *op, ingot_value x, ingot_value y) {
    return ingot_builder_add_op(reader->builder, reader->block, op, NULL, (ingot_value[]){x, y}, 2, NULL, 0);
}

// ---- The formula

static bool accept(Reader *reader, char character) {
    while (*reader->next == ' ') reader->next++;
    if (*reader->next != character) return false;
    reader->next++;
    return true;
}

static ingot_value read_sum(Reader *reader);

// Any op with one operand serves as a function: sqrt, exp, tanh, floor and so on.
static ingot_value read_factor(Reader *reader) {
    if (accept(reader, '-')) return unary(reader, "neg", NULL, read_factor(reader));
    if (accept(reader, '(')) {
        ingot_value inner = read_sum(reader);
        if (!accept(reader, ')')) fail("expected ')' at: ", reader->next);
        return inner;
    }
    char name[32], *end;
    int length;
    if (islower((unsigned char)*reader->next) && sscanf(reader->next, "%31[a-z0-9]%n", name, &length) == 1) {
        reader->next += length;
        return strcmp(name, "x") ? unary(reader, name, NULL, read_factor(reader)) : reader->x;
    }
    double number = strtod(reader->next, &end);
    if (end == reader->next) fail("expected a number at: ", reader->next);
    reader->next = end;
    return ingot_builder_add_float(reader->builder, reader->block, "f64", number);
}

static ingot_value read_product(Reader *reader) {
    ingot_value product = read_factor(reader);
    for (const char *op; (op = accept(reader, '*') ? "mul" : accept(reader, '/') ? "div" : NULL);)
        product = binary(reader, op, product, read_factor(reader));
    return product;
}

static ingot_value read_sum(Reader *reader) {
    ingot_value sum = read_product(reader);
    for (const char *op; (op = accept(reader, '+') ? "add" : accept(reader, '-') ? "sub" : NULL);)
        sum = binary(reader, op, sum, read_product(reader));
    return sum;
}

// ---- void apply(double *start, double *end), which replaces each x

static ingot_model *build(const char *formula) {
    ingot_builder *builder;
    check(ingot_builder_create("formula", &builder));
    ingot_block entry = ingot_builder_add_function(builder, "apply", INGOT_LINKAGE_EXPORT);
    ingot_block head = ingot_builder_add_block(builder, entry);
    ingot_block body = ingot_builder_add_block(builder, entry);
    ingot_block done = ingot_builder_add_block(builder, entry);
    ingot_value start = ingot_builder_add_parameter(builder, entry, "start", "ptr");
    ingot_value end = ingot_builder_add_parameter(builder, entry, "end", "ptr");
    ingot_builder_add_op(builder, entry, "jump", NULL, NULL, 0, NULL, 0);
    ingot_builder_add_edge(builder, entry, head, &start, 1);

    Reader reader = {.next = formula, .builder = builder, .block = head};
    ingot_value at = ingot_builder_add_parameter(builder, head, NULL, "ptr");
    unary(&reader, "branch", NULL, binary(&reader, "lt", at, end));
    ingot_builder_add_edge(builder, head, body, NULL, 0);
    ingot_builder_add_edge(builder, head, done, NULL, 0);

    reader.block = body;
    reader.x = unary(&reader, "load", "f64", at);
    binary(&reader, "store", at, read_sum(&reader));
    if (*reader.next) fail("expected an operator at: ", reader.next);
    ingot_value next = binary(&reader, "add", at, ingot_builder_add_integer(builder, body, "ptr", sizeof(double)));
    ingot_builder_add_op(builder, body, "jump", NULL, NULL, 0, NULL, 0);
    ingot_builder_add_edge(builder, body, head, &next, 1);

    ingot_builder_add_op(builder, done, "return", NULL, NULL, 0, NULL, 0);

    ingot_model *model;
    check(ingot_builder_finish(builder, &model));
    ingot_builder_free(builder);
    return model;
}

int main(int count, char **arguments) {
    if (count < 3) fail("usage: formula FORMULA X...", "");
    ingot_model *model = build(arguments[1]);
    ingot_program *program;
    check(ingot_compile(model, NULL, &program));

    size_t length = (size_t)count - 2;
    double *numbers = calloc(length, sizeof *numbers);
    if (!numbers) fail("out of memory", "");
    for (size_t i = 0; i < length; i++) numbers[i] = strtod(arguments[i + 2], NULL);
    uint64_t start = (uintptr_t)numbers, end = (uintptr_t)(numbers + length);
    check(ingot_entry_run(ingot_program_entry(program, 0), NULL, (const void *[]){&start, &end}, NULL));
    for (size_t i = 0; i < length; i++) printf("%g\n", numbers[i]);

    free(numbers);
    ingot_program_free(program);
    ingot_model_free(model);
}
