// Asks Z3, or tries every value where there are few, and remembers the answers. Threads may share an oracle.
#ifndef INGOT_PROVER_ORACLE_H
#define INGOT_PROVER_ORACLE_H

#include "smt.h"

#include <stdio.h>

typedef enum Answer { ANSWER_NEVER = 'n', ANSWER_POSSIBLE = 'p', ANSWER_UNKNOWN = 'u' } Answer;

typedef struct Oracle {
    Table answers; // by the hash of the query, the effort and Z3's version
    FILE *cache;   // or null
    unsigned effort;
} Oracle;

// `effort` is Z3's `rlimit`, a count of steps, so no answer depends on the machine's speed. `cache` may be null.
Oracle *oracle_create(Session *session, const char *cache, unsigned effort);

// Whether the last of the parts can be true. Also unknown if the theory cannot express them.
Answer oracle_ask(Oracle *oracle, const Pool *pool, const Formulas *parts, Theory theory);

// After ANSWER_POSSIBLE: gives the parts the values of an example. Real numbers are rounded.
void oracle_find_example(const Oracle *oracle, const Pool *pool, const Formulas *parts, Theory theory);

#endif
