// A stack machine counts the Collatz steps of the numbers from 1 to `size`.
#include <stddef.h>
#include <stdint.h>

enum { PUSH, GET, SET, ADD, SUBTRACT, MULTIPLY, AND, SHIFT_RIGHT, LESS, JUMP, JUMP_IF_ZERO, HALT };
enum { START, NUMBER, STEPS };

// clang-format off
static const uint8_t collatz[] = {
    /*  0 */ GET, START, JUMP_IF_ZERO, 66, GET, START, SET, NUMBER,
    /*  8 */ PUSH, 1, GET, NUMBER, LESS, JUMP_IF_ZERO, 57,
    /* 15 */ GET, NUMBER, PUSH, 1, AND, JUMP_IF_ZERO, 41,
    /* 22 */ GET, NUMBER, PUSH, 3, MULTIPLY, PUSH, 1, ADD, SET, NUMBER,
    /* 32 */ GET, STEPS, PUSH, 1, ADD, SET, STEPS, JUMP, 8,
    /* 41 */ GET, NUMBER, PUSH, 1, SHIFT_RIGHT, SET, NUMBER,
    /* 48 */ GET, STEPS, PUSH, 1, ADD, SET, STEPS, JUMP, 8,
    /* 57 */ GET, START, PUSH, 1, SUBTRACT, SET, START, JUMP, 0,
    /* 66 */ GET, STEPS, HALT,
};
// clang-format on

static void push(uint64_t **top, uint64_t value) { *(*top)++ = value; }
static uint64_t pop(uint64_t **top) { return *--*top; }
static size_t fetch(const uint8_t **next) { return *(*next)++; }

static uint64_t execute(const uint8_t *code, uint64_t *variables, uint64_t *top) {
    for (const uint8_t *next = code;;) {
        uint64_t right;
        size_t operand;
        switch (fetch(&next)) {
        case PUSH: push(&top, fetch(&next)); break;
        case GET: push(&top, variables[fetch(&next)]); break;
        case SET: operand = fetch(&next), variables[operand] = pop(&top); break;
        case ADD: right = pop(&top), push(&top, pop(&top) + right); break;
        case SUBTRACT: right = pop(&top), push(&top, pop(&top) - right); break;
        case MULTIPLY: right = pop(&top), push(&top, pop(&top) * right); break;
        case AND: right = pop(&top), push(&top, pop(&top) & right); break;
        case SHIFT_RIGHT: right = pop(&top), push(&top, pop(&top) >> right); break;
        case LESS: right = pop(&top), push(&top, pop(&top) < right); break;
        case JUMP: operand = fetch(&next), next = code + operand; break;
        case JUMP_IF_ZERO:
            operand = fetch(&next);
            if (pop(&top) == 0) next = code + operand;
            break;
        default: return pop(&top);
        }
    }
}

uint64_t benchmark(void *memory, size_t size) {
    uint64_t *variables = memory;
    variables[START] = size;
    variables[STEPS] = 0;
    return execute(collatz, variables, variables + 256);
}
