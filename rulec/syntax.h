// Op tables and rules as they are written. `docs/rules.md` describes the language, and `typed.h` its checked form.
#ifndef INGOT_RULEC_SYNTAX_H
#define INGOT_RULEC_SYNTAX_H

#include "solver.h"
#include "source.h"

typedef enum ExpressionKind {
    EXPRESSION_NAME,
    EXPRESSION_INTEGER,
    EXPRESSION_FLOAT,
    EXPRESSION_FEATURE, // `cpu.text`
    EXPRESSION_CALL,    // also of an operator
    EXPRESSION_INDEX,
    EXPRESSION_GROUP, // in parentheses: one expression, a list, or several results
} ExpressionKind;

// A type is written as an expression too.
typedef struct Expression Expression;
typedef ARRAY(Expression *) Expressions;
struct Expression {
    ExpressionKind kind;
    Place place;
    const char *text;
    Expressions arguments;
};

// `name: sets like T of U`. Without a name it is about a rule's root.
typedef struct Constraint {
    Place place;
    const char *name;
    TypeSet set;
    Expression *like, *of; // or null
} Constraint;
typedef ARRAY(Constraint) Constraints;

typedef ARRAY(const char *) Names;

typedef struct NamedFunction {
    const char *name;
    Names parameters;
    Expression *body;
} NamedFunction;

// What an expression or an attribute stands for.
typedef enum Sort { SORT_NUMBER, SORT_LIST, SORT_DATA, SORT_SYMBOL, SORT_OP, SORT_TYPE, SORT_VALUE, SORT_EFFECT } Sort;

// An operand or an attribute of an op.
typedef struct Field {
    const char *name;
    Sort sort;
    Expression *type; // of an operand or a number; null for an `int` attribute
} Field;
typedef ARRAY(Field) Fields;

// In the order of `flag_names`.
typedef enum RowFlag {
    ROW_COMMUTATIVE = 1 << 0,
    ROW_ELEMENTWISE = 1 << 1,
    ROW_VIEW = 1 << 2,
    ROW_READS = 1 << 3,
    ROW_WRITES = 1 << 4,
    ROW_TERMINATOR = 1 << 5,
    ROW_PRELUDE = 1 << 6,
    ROW_UNIQUE = 1 << 7,
    ROW_FORM = 1 << 8,
} RowFlag;
extern const char *const flag_names[9];

typedef struct OpTable OpTable;

typedef struct Row {
    Place place;
    const OpTable *table;
    const char *name, *signature;
    Fields attributes, operands; // the latter without the `any...` of a variadic op
    bool variadic;
    Expressions results;
    Constraints constraints;
    unsigned flags;
    Expression *where, *means; // or null
    Names aliases;             // ops without a meaning whose work this one does
    const char **cells;        // one for each column, or null
} Row;

struct OpTable {
    const char *name;
    bool generic;
    bool narrow_pointers; // its target may have them
    Names features, columns;
    ARRAY(Row *) rows;
};

// A pattern or a result. Without a row it is only a name.
typedef struct Tree Tree;
struct Tree {
    Place place;
    const char *name; // or null
    const Row *row;
    Expression *type; // or null
    Expressions attributes;
    ARRAY(Tree *) operands;
    const char *rest; // the name in a last operand `name...`, or null
};

typedef struct Rule {
    const char *name; // `folder/file:line`, and `#N` after it for the Nth rule of that line
    const char *text; // on one line
    Tree *pattern, *result;
    bool swapped;
    Constraints constraints;
    Expression *guard; // or null
    bool hard;         // to prove
    bool gradient;     // part of a `grad` rule, which states no equality
} Rule;

typedef struct RuleGroup {
    const char *name;
    bool backward;
    bool generic; // names no op of a target
    ARRAY(Rule) rules;
} RuleGroup;

// All that the files read so far declare.
typedef struct Program {
    Arena *arena;
    ARRAY(OpTable *) tables;
    ARRAY(RuleGroup *) groups;
    ARRAY(NamedFunction) functions;
} Program;

void parse_file(Program *program, const char *path);

// These give null, or -1, for an unknown name.
const Row *find_row(const Program *program, const char *name);
const NamedFunction *find_function(const Program *program, const char *name);
int find_name(const Names *names, const char *name);

#endif
