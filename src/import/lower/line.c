#include "import/lower/line.h"

#include "ir/evaluate.h"

enum { MAX_STEPS = 64 };

static bool is_small(Line line) { return line_number_is_small(line.slope) && line_number_is_small(line.offset); }

static bool keeps_number(const Value *x) {
    return value_is(x, OP_RESHAPE) ||
           (value_is(x, OP_CONVERT) && x->type->element == ELEMENT_I64 && operand(x, 0)->type->element == ELEMENT_I32);
}

Line line_of(const Value *x) {
    Line line = {x, 1, 0};
    for (int steps = 0; steps < MAX_STEPS && is_small(line); steps++) {
        x = line.variable;
        if (keeps_number(x)) {
            line.variable = operand(x, 0);
            continue;
        }
        if (!value_is(x, OP_ADD) && !value_is(x, OP_SUB) && !value_is(x, OP_MUL)) break;
        size_t known = operand(x, 1)->known;
        if (!operand(x, known)->known) break;
        int64_t number = scalar_to_integer(scalar_load(x->type->element, evaluate_known(operand(x, known)), 0));
        if (!line_number_is_small(number)) break;
        line.variable = operand(x, !known);
        if (value_is(x, OP_MUL)) {
            line.slope *= number;
            continue;
        }
        line.offset += line.slope * (value_is(x, OP_SUB) && known ? -number : number);
        if (value_is(x, OP_SUB) && !known) line.slope = -line.slope;
    }
    return line;
}

bool line_distance(const Value *start, const Value *end, int64_t *distance) {
    Line from = line_of(start), to = line_of(end);
    if (from.variable != to.variable || from.slope != to.slope || !is_small(from) || !is_small(to)) return false;
    *distance = to.offset - from.offset;
    return true;
}
