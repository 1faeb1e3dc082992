// Writes checked op tables and rules as C. In that C, the node with id 3 is `v3`.
#ifndef INGOT_RULEC_EMIT_H
#define INGOT_RULEC_EMIT_H

#include "typed.h"

// A file that `rulec` makes.
typedef struct Output {
    const char *name;
    Buffer text;
} Output;
typedef ARRAY(Output *) Outputs;

void emit_table(const Program *program, const OpTable *table, Outputs *outputs);
void emit_rules(const Program *program, const RuleGroup *group, const TypedRules *rules, Outputs *outputs);

// ---- emit.c

// Adds a file that so far holds only a warning against editing it.
Buffer *add_output(Arena *arena, Outputs *outputs, const char *name);
// The same for `stem.c`, which includes `stem.h` and what expressions need.
Buffer *add_source(Arena *arena, Outputs *outputs, const char *stem);
const char *upper_case(Arena *arena, const char *text);
// `OP_ADD`, `AMD64_LEA`.
const char *opcode_name(Arena *arena, const Row *row);

// ---- emit_type.c

// How C code finds the types of a rule or a row from those of its matched nodes.
typedef struct Naming {
    Arena *arena;
    const Solver *solver;
    const char *module;
    const char **types; // by the root of each exact class; null where nothing decides the type
    Names tests;        // all hold if the matched types are as needed; each may rely on those before it
    bool elementwise;   // in a meaning whose operands all have as many elements as it is asked for
} Naming;

// Uses the matched nodes from `first` on.
Naming name_types(const Typing *typing, size_t first, const char *module);
// A `const Type *`, or null.
const char *type_code_if_known(const Naming *naming, Variable type);
// These fail at `place` if nothing decides the answer.
const char *type_code(const Naming *naming, Variable type, Place place);
const char *element_code(const Naming *naming, size_t element, Place place);
const char *lanes_code(const Naming *naming, Variable type, Place place);
// The type of a node, which may be a struct of its fields; or null.
const char *node_type_code(const Naming *naming, const Node *node);

// ---- emit_term.c

// A Scalar for a number. In a meaning the current lane is `lane`, and the elements of `v3` are at `elements3`.
const char *term_code(const Naming *naming, const Term *term);
// The bits of that Scalar.
const char *bits_code(const Naming *naming, const Term *term);

#endif
