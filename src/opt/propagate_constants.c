// Sparse conditional constant propagation (Wegman and Zadeck). A block is taken to be unreachable, and a parameter to
// be constant, until the opposite is seen, so this finds the constants that go round a loop, which no rule can.
//
// A value changes state at most twice, and each change visits each of its uses once.
#include "opt/passes.h"

#include "ir/builder.h"
#include "ir/evaluate.h"
#include "opt/blocks.h"

typedef enum State { STATE_UNSEEN, STATE_CONSTANT, STATE_VARYING } State;

typedef struct Cell {
    State state;
    uint64_t bits;
} Cell;

// An edge's argument, in the list of those that pass the same value.
typedef struct Transfer Transfer;
struct Transfer {
    Value *parameter;
    Transfer *next;
};

typedef struct Propagation {
    Arena *scratch;
    Cell *cells;          // by value id
    Transfer **transfers; // by value id: along the edges that may be taken
    bool *reached;        // by block id
    State *followed;      // by block id: the state of the condition when its edges were last followed
    Values changed;
    Blocks fresh;
} Propagation;

static void merge(Propagation *propagation, Value *value, Cell news) {
    Cell *cell = &propagation->cells[value->id];
    if (news.state == STATE_UNSEEN || cell->state == STATE_VARYING) return;
    if (cell->state == news.state && cell->bits == news.bits) return;
    *cell = cell->state == STATE_UNSEEN ? news : (Cell){.state = STATE_VARYING};
    ARRAY_PUSH(propagation->scratch, &propagation->changed, value);
}

static void reach(Propagation *propagation, Block *block) {
    if (propagation->reached[block->id]) return;
    propagation->reached[block->id] = true;
    ARRAY_PUSH(propagation->scratch, &propagation->fresh, block);
}

static void follow_edge(Propagation *propagation, const Edge *edge) {
    for (size_t i = 0; i < edge->argument_count; i++) {
        uint32_t id = edge->arguments[i].value->id;
        Transfer *transfer = NEW(propagation->scratch, Transfer);
        *transfer = (Transfer){edge->target->parameters.items[i], propagation->transfers[id]};
        propagation->transfers[id] = transfer;
        merge(propagation, transfer->parameter, propagation->cells[id]);
    }
    reach(propagation, edge->target);
}

static void visit_terminator(Propagation *propagation, const Value *terminator) {
    const Block *block = terminator->block;
    Cell condition = {.state = STATE_VARYING};
    if (block->edge_count > 1) condition = propagation->cells[operand(terminator, 0)->id];
    if (condition.state == propagation->followed[block->id]) return;
    propagation->followed[block->id] = condition.state;
    if (condition.state == STATE_CONSTANT)
        follow_edge(propagation, &block->edges[edge_taken(terminator, condition.bits)]);
    else
        for (size_t i = 0; i < block->edge_count; i++) follow_edge(propagation, &block->edges[i]);
}

static Cell evaluate(const Propagation *propagation, const Value *value) {
    if (value_is(value, OP_CONST)) return (Cell){STATE_CONSTANT, value->attributes[CONST_VALUE].bits};
    if (!can_evaluate_lane(value)) return (Cell){.state = STATE_VARYING};
    uint64_t operands[MAX_LANE_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++) {
        Cell cell = propagation->cells[operand(value, i)->id];
        if (value_is(value, OP_SELECT) && cell.state == STATE_CONSTANT)
            return propagation->cells[operand(value, cell.bits ? 1 : 2)->id];
        if (cell.state != STATE_CONSTANT) return cell;
        operands[i] = cell.bits;
    }
    return (Cell){STATE_CONSTANT, evaluate_lane(value, operands)};
}

static void visit(Propagation *propagation, Value *value) {
    if (value_has(value, OP_FLAG_TERMINATOR))
        visit_terminator(propagation, value);
    else
        merge(propagation, value, evaluate(propagation, value));
}

static void solve(Propagation *propagation) {
    while (propagation->fresh.count || propagation->changed.count) {
        if (!propagation->changed.count) {
            Block *block = ARRAY_POP(&propagation->fresh);
            EACH_VALUE (value, block) visit(propagation, value);
            continue;
        }
        const Value *value = ARRAY_POP(&propagation->changed);
        for (const Transfer *transfer = propagation->transfers[value->id]; transfer; transfer = transfer->next)
            merge(propagation, transfer->parameter, propagation->cells[value->id]);
        EACH_USE (use, value)
            if (propagation->reached[use->user->block->id]) visit(propagation, use->user);
    }
}

// Only parameters are replaced. What follows from them, `simplify` folds.
void propagate_constants(Function *function) {
    if (function->first == function->last) return;
    Arena *scratch = function->module->scratch;
    Propagation propagation = {
        scratch, NEW_ARRAY(scratch, Cell, function->value_count), NEW_ARRAY(scratch, Transfer *, function->value_count),
        NEW_ARRAY(scratch, bool, function->block_count), .followed = NEW_ARRAY(scratch, State, function->block_count)};
    const Values *inputs = &function->first->parameters;
    for (size_t i = 0; i < inputs->count; i++) propagation.cells[inputs->items[i]->id].state = STATE_VARYING;
    reach(&propagation, function->first);
    solve(&propagation);
    EACH_BLOCK (block, function) {
        Builder builder = builder_before(block->first);
        for (size_t i = 0; i < block->parameters.count; i++) {
            Value *parameter = block->parameters.items[i];
            Cell cell = propagation.cells[parameter->id];
            if (cell.state == STATE_CONSTANT) substitute(parameter, build_bits(&builder, parameter->type, cell.bits));
        }
    }
}
