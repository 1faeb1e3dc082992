// An instance of a rule or a row: a choice of one type for each of its type variables.
#ifndef INGOT_PROVER_INSTANCE_H
#define INGOT_PROVER_INSTANCE_H

#include "formula.h"

typedef struct Instance {
    Module *module;
    const Solver *solver;
    const Type **types; // by class: the exact type, or one that has the element or the shape; or null
} Instance;

// Both are in scratch memory.
Instance instance_create(Module *module, const Solver *solver);
Instance instance_copy(const Instance *instance);

void instance_bind(Instance *instance, Variable variable, const Type *type);
// Some type that is bound to the class, or null.
const Type *instance_bound(const Instance *instance, size_t class);
// Null if what is bound does not decide it. Void stands for a struct too.
const Type *instance_type(const Instance *instance, Variable variable);
Element instance_element(const Instance *instance, size_t class);

// Visits every instance, narrow elements first, until `visit` returns false. One shape stands for all tensors.
typedef bool InstanceVisitor(void *context, const Instance *instance);
void each_instance(Module *module, const Solver *solver, InstanceVisitor *visit, void *context);

#endif
