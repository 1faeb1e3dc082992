// The command line: its commands and flags, their help, and how it is read.
#ifndef INGOT_CLI_ARGUMENTS_H
#define INGOT_CLI_ARGUMENTS_H

#include "support.h"

typedef enum Command {
    COMMAND_INFO,
    COMMAND_RUN,
    COMMAND_BUILD,
    COMMAND_BENCH,
    COMMAND_TRAIN,
    COMMAND_OPT,
    COMMAND_COUNT
} Command;

typedef enum Flag {
    FLAG_OUTPUT_FILE,
    FLAG_NAME,
    FLAG_DEPFILE,
    FLAG_SHAPE,
    FLAG_DIM,
    FLAG_CONST,
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_SIGNATURE,
    FLAG_STATE,
    FLAG_GRAD,
    FLAG_WRT,
    FLAG_WEIGHTS,
    FLAG_TRAIN,
    FLAG_LOSS, // from here to the learning rate, each needs training
    FLAG_MOMENTUM,
    FLAG_BETAS,
    FLAG_EPSILON,
    FLAG_LEARNING_RATE,
    FLAG_EPOCHS,
    FLAG_BATCH_SIZE,
    FLAG_SEED,
    FLAG_NO_SHUFFLE,
    FLAG_HELD_OUT,
    FLAG_FP,
    FLAG_SOFT_FLOAT,
    FLAG_NO_WINOGRAD,
    FLAG_THREADS,
    FLAG_TARGET,
    FLAG_CPU,
    FLAG_ABI,
    FLAG_FUNCTION,
    FLAG_SAVE,
    FLAG_EXPECT,
    FLAG_REPEAT,
    FLAG_INTERPRET,
    FLAG_PROFILE,
    FLAG_TRACE,
    FLAG_HTML,
    FLAG_JSON,
    FLAG_PASSES,
    FLAG_UNTIL,
    FLAG_OMIT_WEIGHTS,
    FLAG_REMARKS,
    FLAG_VERIFY,
    FLAG_HELP,
    FLAG_COUNT
} Flag;

typedef struct Words {
    const char **items;
    size_t count;
} Words;

typedef struct Arguments {
    Command command;
    const char *model;
    Words data;
    Words flags[FLAG_COUNT]; // the values given to each, in order
} Arguments;

// Returns false if it has answered `--help`, `--man` or `--version`, so that nothing is left to do.
bool arguments_parse(Arguments *arguments, Words words);

// The last value given, or null. A flag that takes no value has its own name.
const char *flag_value(const Arguments *arguments, Flag flag);
// Whether the model is to be compiled with a step.
bool asks_for_training(const Arguments *arguments);
_Noreturn void refuse_flag_value(Flag flag, const char *value);

typedef struct Assignment {
    const char *name, *value;
} Assignment;

// Splits NAME=VALUE at the last `=`. Without one, both parts are null.
Assignment split_assignment(const char *text);
// One of the values of a flag that takes NAME=VALUE.
Assignment flag_assignment(const Arguments *arguments, Flag flag, size_t index);
// The parts between separators. Empty text has none.
Words split_words(const char *text, char separator);

#endif
