#include "arguments.h"

#include <string.h>

enum {
    INFO = 1 << COMMAND_INFO,
    RUN = 1 << COMMAND_RUN,
    BUILD = 1 << COMMAND_BUILD,
    BENCH = 1 << COMMAND_BENCH,
    TRAIN = 1 << COMMAND_TRAIN,
    OPT = 1 << COMMAND_OPT,
    ALL = (1 << COMMAND_COUNT) - 1,
    TAKE_DATA = RUN | BENCH | TRAIN,
};

static const struct {
    const char *name, *operands, *summary;
} commands[COMMAND_COUNT] = {
    [COMMAND_INFO] = {"info", "MODEL", "Show inputs, outputs, ops, and everything that stops it compiling"},
    [COMMAND_RUN] = {"run", "MODEL [DATA]...", "Compile in memory, run, and print or save the outputs"},
    [COMMAND_BUILD] = {"build", "MODEL -o FILE", "Write an object and its C header, or an assembly listing"},
    [COMMAND_BENCH] = {"bench", "MODEL [DATA]...", "Measure latency and compile time, and where the time goes"},
    [COMMAND_TRAIN] = {"train", "MODEL DATA.npz", "Train on examples, and save the weights"},
    [COMMAND_OPT] = {"opt", "MODEL", "Print the IR, as imported or after some passes"},
};

static const struct {
    const char *name, *value;
    int commands;
    const char *summary;
} flags[FLAG_COUNT] = {
    [FLAG_OUTPUT_FILE] = {"-o", "FILE", BUILD, "FILE.o or FILE.so, with FILE.h beside it; or FILE.s"},
    [FLAG_NAME] = {"--name", "PREFIX", BUILD | OPT, "Prefix of the generated symbols; default from the output's name"},
    [FLAG_DEPFILE] = {"--depfile", "FILE", BUILD, "List the files that were read, as a rule for Make or Ninja"},
    [FLAG_SHAPE] = {"--shape", "NAME=1x3x224x224", ALL, "Fix an input's shape"},
    [FLAG_DIM] = {"--dim", "NAME=SIZE", ALL, "Fix a named dimension everywhere; 32,128 gives an entry point for each"},
    [FLAG_CONST] = {"--const", "NAME=VALUE", ALL, "Fix an input's value, as 1,2,3 or FILE.npy"},
    [FLAG_INPUT] = {"--input", "NAME", ALL, "Start the graph at this tensor, which may be an inner one"},
    [FLAG_OUTPUT] = {"--output", "NAME", ALL, "End the graph at this tensor, which may be an inner one"},
    [FLAG_SIGNATURE] = {"--signature", "NAME", ALL,
                        "Which signature of a SavedModel or TFLite file; default serving_default"},
    [FLAG_STATE] = {"--state", "IN=OUT", ALL & ~TRAIN, "Keep output OUT as the next call's input IN, zero at first"},
    [FLAG_GRAD] = {"--grad", "OUT", ALL & ~TRAIN,
                   "Differentiate this tensor; adds the input seed/OUT unless it is one number"},
    [FLAG_WRT] = {"--wrt", "NAME", ALL, "With --grad, add the output grad/NAME; otherwise, train only this weight"},
    [FLAG_WEIGHTS] = {"--weights", "FILE.npz", ALL, "Replace the model's weights by those of the same names"},
    [FLAG_TRAIN] = {"--train", "OPTIMIZER", ALL, "Compile a training step: sgd, momentum, nesterov or adam"},
    [FLAG_LOSS] = {"--loss", "LOSS", ALL, "mse, cross-entropy or an output; mse=OUT picks one of several"},
    [FLAG_MOMENTUM] = {"--momentum", "X", ALL, "Of momentum and nesterov; default 0.9"},
    [FLAG_BETAS] = {"--betas", "X,Y", ALL, "Of adam; default 0.9,0.999"},
    [FLAG_EPSILON] = {"--epsilon", "X", ALL, "Of adam; default 1e-8"},
    [FLAG_LEARNING_RATE] = {"--learning-rate", "X", TAKE_DATA, "Of each step; default 0.001"},
    [FLAG_EPOCHS] = {"--epochs", "N", TRAIN, "Go through the examples N times; default 10"},
    [FLAG_BATCH_SIZE] = {"--batch-size", "N", TRAIN, "Examples in a step; default the model's own number, or 32"},
    [FLAG_SEED] = {"--seed", "N", TRAIN, "Decides how the examples are shuffled; default 0"},
    [FLAG_NO_SHUFFLE] = {"--no-shuffle", NULL, TRAIN, "Take the examples in their order"},
    [FLAG_HELD_OUT] = {"--held-out", "DATA.npz", TRAIN, "Report loss and accuracy on these examples after each epoch"},
    [FLAG_FP] = {"--fp", "fast|strict", ALL, "fast (default) may fuse and reassociate; strict is the same everywhere"},
    [FLAG_SOFT_FLOAT] = {"--soft-float", NULL, ALL, "Use no float or vector register; compute floats in integers"},
    [FLAG_NO_WINOGRAD] = {"--no-winograd", NULL, ALL, "Keep convolutions direct: slower, but with smaller weights"},
    [FLAG_THREADS] = {"--threads", "N", ALL, "Divide large kernels among N threads; default 1"},
    [FLAG_TARGET] = {"--target", "ARCH", ALL, "Architecture or triple; default this machine's"},
    [FLAG_CPU] = {"--cpu", "LEVEL", ALL, "A level of the target, or native for this machine's best"},
    [FLAG_ABI] = {"--abi", "lp64d|lp64", ALL, "On riscv64; lp64, with --soft-float, is for bare-metal toolchains"},
    [FLAG_FUNCTION] = {"--function", "NAME", INFO | RUN | BENCH,
                       "Which export of IR text; default main, or the only one"},
    [FLAG_SAVE] = {"--save", "OUT.npz", RUN | TRAIN, "Save the outputs, or the trained weights, by name"},
    [FLAG_EXPECT] = {"--expect", "FILE.npz|FOLDER", RUN, "Compare with these outputs and report the largest error"},
    [FLAG_REPEAT] = {"--repeat", "N", RUN, "Make N calls on the same inputs; the last one's outputs count"},
    [FLAG_INTERPRET] = {"--interpret", NULL, RUN, "Use the reference interpreter on the unoptimized graph"},
    [FLAG_PROFILE] = {"--profile", NULL, BENCH, "Show each kernel's nodes, time, GFLOP/s and bytes moved"},
    [FLAG_TRACE] = {"--trace", "FILE", RUN | BUILD | BENCH, "Write a Chrome trace of passes and kernels, for Perfetto"},
    [FLAG_HTML] = {"--html", "FILE", RUN | BUILD | BENCH, "Write a page that shows the graph, passes, code and memory"},
    [FLAG_JSON] = {"--json", NULL, INFO | BENCH, "Print JSON, for scripts"},
    [FLAG_PASSES] = {"--passes", "A,B", OPT, "Run these passes, in this order"},
    [FLAG_UNTIL] = {"--until", "PASS", OPT, "Run the usual passes, up to and including this one"},
    [FLAG_OMIT_WEIGHTS] = {"--omit-weights", NULL, OPT, "Print ... for large constants"},
    [FLAG_REMARKS] = {"--remarks", NULL, ALL, "Say what was inlined or fused, and why not"},
    [FLAG_VERIFY] = {"--verify", NULL, ALL, "Verify the IR after every pass"},
    [FLAG_HELP] = {"--help", NULL, ALL, "Show this help"},
};

static const char about_model[] = "MODEL is an ONNX or TFLite file, a GraphDef, a SavedModel's folder, "
                                  "tf-dialect MLIR or Ingot's IR text.";
static const char about_data[] =
    "DATA is inputs.npz, NAME=FILE.npy, NAME=1,2,3, a folder of ONNX input_N.pb files,\n"
    "or a bare FILE.npy for a model with one input.\nFor a function of IR text it is the arguments, as in 3 "
    "-0.5 1,2,3,4 or NAME=3.";

static const char about_examples[] =
    "DATA.npz has each input by name, and the targets, with the examples along the first axis.\n"
    "By default the optimizer is adam, and the weights go to weights.npz.";

static void print_overview(void) {
    puts("Ingot compiles a trained model to a stand-alone object file.\n\nUsage:");
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("  ingot %-6s%-17s%s\n", commands[i].name, commands[i].operands, commands[i].summary);
    puts("  ingot --version\n\n`ingot COMMAND --help` lists a command's flags, and `ingot --man` prints the manual "
         "page.");
}

static void print_help(Command command) {
    printf("Usage: ingot %s %s [FLAG]...\n\n%s.\n\n%s\n", commands[command].name, commands[command].operands,
           commands[command].summary, about_model);
    if (TAKE_DATA & 1 << command) puts(command == COMMAND_TRAIN ? about_examples : about_data);
    puts("\nFlags:");
    for (int i = 0; i < FLAG_COUNT; i++)
        if (flags[i].commands & 1 << command)
            printf("  %-26s%s\n", format("%s %s", flags[i].name, flags[i].value ? flags[i].value : ""),
                   flags[i].summary);
    if (command != COMMAND_OPT) return;
    puts("\nPasses, in their usual order (the names are experimental):");
    for (size_t i = 0; i < ingot_pass_count(); i++) printf("  %-26s%s\n", ingot_pass_name(i), ingot_pass_summary(i));
}

// Text that roff prints as it is, with hyphens that can be pasted into a shell.
static const char *roff(const char *text) {
    char *escaped = allocate(strlen(text) + 1, sizeof "\\&."), *end = escaped;
    for (; *text; text++) {
        if (strchr(".'", *text)) end = stpcpy(end, "\\&");
        if (strchr("-\\", *text)) *end++ = '\\';
        *end++ = *text == '\\' ? 'e' : *text;
    }
    return escaped;
}

static void print_manual_flag(Flag flag) {
    printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s.\n", roff(flags[flag].name),
           roff(flags[flag].value ? flags[flag].value : ""), roff(flags[flag].summary));
}

static void print_manual(void) {
    printf(".TH INGOT 1 \"\" \"Ingot %s\"\n.nh\n.ad l\n.SH NAME\n"
           "ingot \\- compile a trained model to a stand-alone object file\n.SH SYNOPSIS\n.nf\n",
           ingot_version());
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("\\fBingot %s\\fR %s [FLAG]...\n", commands[i].name, roff(commands[i].operands));
    printf("\\fBingot\\fR %s\n.fi\n", roff("--help | --man | --version"));
    printf(".SH DESCRIPTION\n%s\n.PP\n%s\n.SH COMMANDS\n", roff(about_model), roff(about_data));
    for (int i = 0; i < COMMAND_COUNT; i++) {
        printf(".SS ingot %s\n%s.\n", commands[i].name, roff(commands[i].summary));
        for (int k = 0; k < FLAG_COUNT; k++)
            if (flags[k].commands != ALL && flags[k].commands & 1 << i) print_manual_flag((Flag)k);
    }
    puts(".SH FLAGS OF EVERY COMMAND");
    for (int k = 0; k < FLAG_COUNT; k++)
        if (flags[k].commands == ALL) print_manual_flag((Flag)k);
    puts(".SH EXIT STATUS\n0 for success; 1 for a refused model, bad data or a failed comparison; 2 for bad usage.");
}

// How many characters must be added, dropped or changed to turn one word into the other.
static size_t edit_distance(const char *from, const char *to) {
    size_t length = strlen(to), *row = allocate(length + 1, sizeof *row);
    for (size_t i = 0; i <= length; i++) row[i] = i;
    for (; *from; from++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t changed = diagonal + (*from != to[i - 1]), moved = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
            diagonal = row[i];
            row[i] = changed < moved ? changed : moved;
        }
    }
    return row[length];
}

// A question that names the nearest candidate, or empty text if none is near.
static const char *suggest(const char *word, const char *const *candidates, size_t count) {
    const char *question = "";
    size_t least = 3;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance >= least || distance >= strlen(candidates[i]) - 1) continue;
        least = distance;
        question = format("Did you mean %s? ", candidates[i]);
    }
    return question;
}

static Command find_command(const char *name) {
    const char *names[COMMAND_COUNT];
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (!strcmp(name, commands[i].name)) return (Command)i;
        names[i] = commands[i].name;
    }
    refuse_usage("unknown command '%s'\n%s`ingot --help` lists the commands.", shown(name),
                 suggest(name, names, COMMAND_COUNT));
}

static Flag find_flag(Command command, const char *name) {
    const char *names[FLAG_COUNT], *problem = format("unknown flag '%s'", shown(name));
    size_t count = 0;
    if (!strcmp(name, "-h")) return FLAG_HELP;
    for (int i = 0; i < FLAG_COUNT; i++) {
        bool applies = flags[i].commands & 1 << command;
        if (applies) names[count++] = flags[i].name;
        if (strcmp(name, flags[i].name) != 0) continue;
        if (applies) return (Flag)i;
        problem = format("%s does not apply to `ingot %s`", name, commands[command].name);
    }
    refuse_usage("%s\n%s`ingot %s --help` lists the flags.", problem, suggest(name, names, count),
                 commands[command].name);
}

// Returns how many words the flag takes up.
static size_t parse_flag(Arguments *arguments, const char *word, const char *next) {
    size_t length = strcspn(word, "=");
    Flag flag = find_flag(arguments->command, format("%.*s", (int)length, word));
    const char *name = flags[flag].name, *value = word[length] ? word + length + 1 : NULL;
    bool takes_next = flags[flag].value && !value;
    if (value && !flags[flag].value) refuse_usage("%s takes no value\nWrite %s alone.", name, name);
    if (takes_next && !next) refuse_usage("%s needs a value\nWrite %s %s.", name, name, flags[flag].value);
    if (!value) value = takes_next ? next : name;
    arguments->flags[flag].items[arguments->flags[flag].count++] = value;
    return takes_next ? 2 : 1;
}

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && !strchr("0123456789.", word[1]) && strncmp(word, "-inf", 4) != 0;
}

static void parse_rest(Arguments *arguments, Words words) {
    arguments->data.items = allocate(words.count, sizeof(char *));
    for (int i = 0; i < FLAG_COUNT; i++) arguments->flags[i].items = allocate(words.count, sizeof(char *));
    bool flags_ended = false;
    for (size_t i = 0; i < words.count;) {
        const char *word = words.items[i++];
        if (!flags_ended && !strcmp(word, "--"))
            flags_ended = true;
        else if (!flags_ended && is_flag(word))
            i += parse_flag(arguments, word, i < words.count ? words.items[i] : NULL) - 1;
        else if (!arguments->model)
            arguments->model = word;
        else
            arguments->data.items[arguments->data.count++] = word;
    }
}

bool asks_for_training(const Arguments *arguments) {
    return arguments->command == COMMAND_TRAIN || flag_value(arguments, FLAG_TRAIN);
}

static const char *find_misuse(const Arguments *arguments) {
    if (!arguments->model) return "no model is given";
    if (arguments->data.count && !(TAKE_DATA & 1 << arguments->command))
        return format("unexpected argument '%s'", shown(arguments->data.items[0]));
    if (arguments->command == COMMAND_BUILD && !flag_value(arguments, FLAG_OUTPUT_FILE))
        return "no output file is given";
    if (flag_value(arguments, FLAG_PASSES) && flag_value(arguments, FLAG_UNTIL))
        return "--passes and --until exclude each other";
    if (arguments->flags[FLAG_GRAD].count > 1) return "--grad is given more than once";
    if (flag_value(arguments, FLAG_GRAD) && !flag_value(arguments, FLAG_WRT)) return "--grad needs at least one --wrt";
    bool trains = asks_for_training(arguments);
    if (flag_value(arguments, FLAG_GRAD) && trains) return "--grad and --train exclude each other";
    if (flag_value(arguments, FLAG_WRT) && !flag_value(arguments, FLAG_GRAD) && !trains)
        return "--wrt needs --grad or --train";
    for (int i = FLAG_LOSS; i <= FLAG_LEARNING_RATE && !trains; i++)
        if (arguments->flags[i].count) return format("%s needs --train", flags[i].name);
    if (arguments->command == COMMAND_TRAIN && arguments->data.count != 1) return "one file of examples is needed";
    return NULL;
}

bool arguments_parse(Arguments *arguments, Words words) {
    if (!words.count) refuse_usage("no command is given\n`ingot --help` lists the commands.");
    const char *first = words.items[0];
    if (!strcmp(first, "--version")) {
        printf("ingot %s\n", ingot_version());
        return false;
    }
    if (!strcmp(first, "--man")) {
        print_manual();
        return false;
    }
    if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        if (words.count > 1)
            print_help(find_command(words.items[1]));
        else
            print_overview();
        return false;
    }
    Command command = find_command(first);
    *arguments = (Arguments){.command = command};
    parse_rest(arguments, (Words){words.items + 1, words.count - 1});
    if (flag_value(arguments, FLAG_HELP)) {
        print_help(command);
        return false;
    }
    const char *misuse = find_misuse(arguments);
    if (misuse) refuse_usage("%s\nUsage: ingot %s %s [FLAG]...", misuse, first, commands[command].operands);
    return true;
}

const char *flag_value(const Arguments *arguments, Flag flag) {
    const Words *values = &arguments->flags[flag];
    return values->count ? values->items[values->count - 1] : NULL;
}

void refuse_flag_value(Flag flag, const char *value) {
    const char *name = flags[flag].name;
    refuse_usage("'%s' is not a value for %s\nWrite %s %s.", shown(value), name, name, flags[flag].value);
}

Assignment split_assignment(const char *text) {
    const char *equals = strrchr(text, '=');
    return equals ? (Assignment){format("%.*s", (int)(equals - text), text), equals + 1} : (Assignment){0};
}

Assignment flag_assignment(const Arguments *arguments, Flag flag, size_t index) {
    const char *text = arguments->flags[flag].items[index];
    Assignment assignment = split_assignment(text);
    if (!assignment.name) refuse_flag_value(flag, text);
    return assignment;
}

Words split_words(const char *text, char separator) {
    Words words = {allocate(strlen(text) + 1, sizeof(char *)), 0};
    for (char *word = *text ? format("%s", text) : NULL; word;) {
        words.items[words.count++] = word;
        word = strchr(word, separator);
        if (word) *word++ = 0;
    }
    return words;
}
