// What a compilation may spend. It grows with the bytes that the compilation is given, so that a small file cannot ask
// for much, whatever it declares. Going over it is a refusal.
#ifndef INGOT_BASE_BUDGET_H
#define INGOT_BASE_BUDGET_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Budget {
    bool applies; // from `budget_open` until the code is made; running it is never limited
    bool is_spent;
    int64_t given_bytes;
    int64_t work, constant_bytes, nodes;
    int64_t memory; // that the arenas hold
} Budget;

void budget_open(Session *session, size_t given_bytes);
// For further files, and arrays from the user.
void budget_grant(Session *session, size_t given_bytes);
void budget_close(Session *session);

// A step is about what one element of a simple op takes in the interpreter.
void budget_spend_work(Session *session, int64_t steps);
// For a constant that is kept until the end, and for one that is only needed for a while.
void budget_spend_constant(Session *session, int64_t bytes);
void budget_check_constant(Session *session, int64_t bytes);
// For a node that is read from a file.
void budget_spend_node(Session *session);
// Before an arena takes so many bytes more.
void budget_check_memory(Session *session, size_t bytes);

#endif
