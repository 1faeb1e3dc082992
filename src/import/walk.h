// What the forward walks of all formats share: where a walk is, how it words a refusal, and how it starts again.
//
// When a node needs the elements of a value that is not known, the walk starts again: with the control flow that the
// value comes from folded, or else with the free weights and the model's inputs that it depends on made constant.
#ifndef INGOT_IMPORT_WALK_H
#define INGOT_IMPORT_WALK_H

#include "import/inputs.h"
#include "import/weights.h"

// One lowering of a node or a weight. Every origin that a walk gives out is the start of one.
typedef struct Place Place;
struct Place {
    Origin origin;
    const void *node;   // as the file has it; null for a weight
    const Place *owner; // the node whose body or function this is in, or null
    const char *part;   // the name of that body
};

typedef struct Walk Walk;

// A format's part in the walk.
typedef struct Walker {
    void *model;
    size_t node_count;
    // Builds the whole function, whose inputs have their values.
    void (*lower)(Walk *walk);
    // The tensors that a node of the main graph reads, if computing them is worth a model of its own.
    Names (*tensors_before)(const Walk *walk, const void *node);
} Walker;

struct Walk {
    Module *module;
    Walker walker;
    Inputs inputs;
    Builder builder; // at the end of the main function
    Table *folded;   // the nodes of `walk_must_fold`
    size_t steps;
    const Place *place; // the one at hand
    const Value *needed;
    const char *reason; // why that is needed, or null
    bool is_stale;      // it has learnt that what it built is wrong, and will start again however it ends
};

// Adds an exported tensor function.
Function *walk_model(Module *module, const char *name, Inputs inputs, Walker walker);

// Makes a place the one at hand. Its name is copied.
const Place *walk_add_place(Walk *walk, Place place);
// Where to build the value of a constant node that `builder` has come to, to be passed to `weights_pass`.
Builder walk_weight_builder(const Walk *walk, const Builder *builder);
// Counts the nodes of a graph that is about to be lowered, and refuses a model that expands too far.
void walk_count_steps(Walk *walk, size_t count);
// Refuses a graph inside `depth` others if that is too many.
void walk_check_depth(Session *session, int depth);

// Refuses to unroll another round after so many. `reason` is why the loop is unrolled.
void walk_check_rounds(Session *session, int64_t rounds, const char *reason);

// Whether an earlier walk has found that a result of the node at hand must be known, so that it may not become `if` or
// `loop`.
bool walk_must_fold(const Walk *walk);
// Says that `x` decides a shape, and why.
_Noreturn void walk_fail_unknown(Walk *walk, const Value *x, const char *reason);

// Runs `work`, which builds the bodies of an `if` or a `loop`. Returns null if it succeeds. If it is refused for a
// cause that folding the node might remove, returns that cause, and leaves no body behind. A value that had to be known
// is such a cause only if it depends on a parameter of the first body.
const char *walk_attempt(Walk *walk, void (*work)(void *context), void *context);
// Drops the functions that were added since the module had `count`.
void walk_drop_bodies(Walk *walk, size_t count);

#endif
