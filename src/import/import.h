// Reads a model file of any supported format into a module.
#ifndef INGOT_IMPORT_IMPORT_H
#define INGOT_IMPORT_IMPORT_H

#include "ir/function.h"

// Is told of each file that an import reads. Its handler may be null.
typedef struct FileWatcher {
    void (*handler)(void *context, const char *path);
    void *context;
} FileWatcher;

// A model's bytes, which must outlive the module.
typedef struct Source {
    const char *path; // for messages, and to find files beside it
    const uint8_t *bytes;
    size_t size;
    bool is_file;     // and not bytes that the caller had in memory
    Table *neighbors; // the Sources mapped from its folder, by name; null where it may refer to none
    FileWatcher watcher;
} Source;

// Maps a file for as long as the session lasts.
Source source_open(Session *session, const char *path);

// The same, and for a SavedModel's folder the graph inside.
Source source_open_model(Session *session, const char *path);

// Maps a file that `source` names, once however often it is asked for. Refuses one outside the source's folder.
Source source_open_neighbor(Session *session, const Source *source, const char *name);

// The tensors at which the user cuts a graph. With no outputs, the model's own stay.
typedef struct Cut {
    const char *const *inputs, *const *outputs;
    size_t input_count, output_count;
    const char *signature; // or null
} Cut;

// What the user said about one input.
typedef struct InputRequest {
    const char *name;
    bool has_shape;
    int rank;
    int64_t sizes[MAX_RANK];
    // Dense elements of the input's own type, in the host's byte order, or null. With `constant` they replace the
    // input. Without, they are a sample, which replaces the input only if its value turns out to decide a shape.
    const void *elements;
    bool constant;
} InputRequest;

typedef struct DimensionRequest {
    const char *name;
    const int64_t *sizes; // several ask for an entry point each
    size_t count;
} DimensionRequest;

typedef struct StateRequest {
    const char *input, *output;
} StateRequest;

// Elements that take the place of a weight's own. Floats are converted to its type.
typedef struct WeightRequest {
    const char *name;
    Element element;
    int rank;
    int64_t sizes[MAX_RANK];
    const void *elements; // dense, in the host's byte order
} WeightRequest;

typedef ARRAY(const char *) Names;

typedef struct ImportRequest {
    ARRAY(InputRequest) inputs;
    ARRAY(DimensionRequest) dimensions;
    ARRAY(StateRequest) states;
    ARRAY(WeightRequest) weights;
    Names free_names;     // of weights to free (see weights.h); any other name is ignored
    bool frees_trainable; // and all those that one would train
    FileWatcher watcher;
} ImportRequest;

// An input or output as the file declares it.
typedef struct DeclaredPort {
    const char *name;
    const char *type_name; // in the file's own terms
    bool has_element;      // false for a type that Ingot lacks
    Element element;
    int rank;                         // -1 if unknown
    int64_t sizes[MAX_RANK];          // -1 where unknown
    const char *size_names[MAX_RANK]; // or null
    const char *alias;                // another name that the user may give, or null
    const int64_t *usual_sizes;       // for the unknown ones that the user leaves open, or null
    Scaling scaling;
} DeclaredPort;

typedef struct OperatorCount {
    const char *name;
    size_t count;
    bool supported;
    const char *first_node; // the name of one that uses it
    bool nested;            // used only inside other nodes, which may never come to it
    const char *obstacle;   // why a whole kind of operator is unsupported, or null
} OperatorCount;

// What can be told of a model without compiling it.
typedef struct Survey {
    const char *format; // such as "ONNX, opset 13"
    ARRAY(DeclaredPort) inputs, outputs;
    ARRAY(OperatorCount) operators; // by name
    Names last_tensors;             // the outputs that would cut the graph just before the unsupported operators
    Names first_tensors;            // the inputs that would cut it just after them
    Names signatures;
    size_t weight_bytes;
    bool only_functions; // IR text with no tensor function and no lowered model
} Survey;

// Refuses only a file that cannot be read as a model. IR text is parsed into `module`, which needs the machine ops that
// the text names.
Survey import_survey(Module *module, const Source *source, const Cut *cut);

typedef struct Weights Weights;

typedef struct ImportedEntry {
    Function *function;
    Weights *weights;
} ImportedEntry;

typedef ARRAY(ImportedEntry) ImportedEntries;

// Adds the model as the exported tensor function `main`, or as one for each of several sizes (see entries.h). Their
// ports have the model's names. IR text adds whatever it defines, and gives an entry if `main` is a tensor function.
// A refusal names the file and lists every unsupported op and unknown dimension at once.
ImportedEntries import_model(Module *module, const Source *source, const Cut *cut, const ImportRequest *request);

#endif
