// Turns the terms and nodes of one instance of a rule into formulas, by the meanings of its ops.
#ifndef INGOT_PROVER_TRANSLATE_H
#define INGOT_PROVER_TRANSLATE_H

#include "instance.h"

// A rule, and the checked rows of the ops that it may name.
typedef struct Subject {
    TypedRule typed;
    const Table *rows;    // TypedRows by name
    bool narrow_pointers; // the rule must hold with those too
} Subject;

// What a term stands for. Symbols, data, ops and values are numbers. A list is either known or has a `name`.
typedef struct Meaning {
    Formula *number;
    const Type *type;
    const List *list;
    const char *name;
} Meaning;

typedef struct Setting {
    bool relaxed;
    int narrowed; // if not 0, integers of fewer bits than this have 8, and the others 16
} Setting;

typedef struct NodeState NodeState;

typedef struct Translator {
    Pool pool;
    const Subject *subject;
    const Instance *instance;
    Setting setting;
    NodeState *nodes;   // by id
    Table settled;      // the lengths that a condition gives to lists that are not known
    bool asked_relaxed; // some term did
    bool cut_number;    // some number as written has more bits than its type
    bool lanes_differ;  // some meaning does not treat all lanes alike
} Translator;

// In scratch memory.
Translator *translator_create(const Subject *subject, const Instance *instance, Setting setting);

// The name that the pattern gives a matched node, or one made up.
const char *node_name(const Translator *translator, const Node *node);
const Type *translate_type(const Translator *translator, Variable variable);
// What the rule's conditions require an attribute of a matched node to be, or null.
const Term *required_attribute(const TypedRule *rule, const Node *node, size_t index);
void set_attribute(Translator *translator, const Node *node, size_t index, Meaning meaning);
Meaning translate_attribute(Translator *translator, const Node *node, size_t index);

// All that the matcher tests, and that the verifier promises of the matched ops.
Formula *translate_guard(Translator *translator);

// One lane of a result, where `lane` is a `u64` below the number of lanes; or whether a terminator takes its first
// edge.
Formula *translate_node(Translator *translator, const Node *node, size_t field, Formula *lane);

// `count` numbers, one after the other. An op without a meaning that writes has no address.
typedef struct Write {
    Formula *address, *value; // the latter at the lane that was asked for
    int count;
} Write;
Write translate_write(Translator *translator, const Node *node, Formula *lane);
bool node_stores(const Translator *translator, const Node *node);

#endif
