// Ingot compiles a trained model to machine code: in memory, or to a stand-alone object file.
//
// Errors. A function that can fail returns null on success, and otherwise an error that the caller frees. A result
// that is passed back through a pointer is null after a failure. The library never prints or exits.
//
// Lifetimes. Each `_free` function accepts null. A `const` pointer that a handle gives out lasts as long as that
// handle. Arguments are not kept after a call returns, unless its comment says so.
//
// Threads. The library has no global state. Any number of threads may use a handle at once through `const` pointers.
//
// Tensors are dense, row-major, aligned for their element and in the host's byte order. Enumerators keep their values
// for good, and later versions add more.
#ifndef INGOT_H
#define INGOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

// Such as "0.1.0".
const char *ingot_version(void);

// ---- Errors

typedef struct ingot_error ingot_error;

typedef enum ingot_error_kind {
    INGOT_ERROR_REFUSED = 1,  // a model, its data or a file is wrong, unsupported or out of reach
    INGOT_ERROR_USAGE = 2,    // an argument is wrong, whatever the model
    INGOT_ERROR_MEMORY = 3,   // an allocation failed; every handle is still usable
    INGOT_ERROR_INTERNAL = 4, // a bug in Ingot
    INGOT_ERROR_STATUS = 5,   // a running model returned a status
} ingot_error_kind;

ingot_error_kind ingot_error_get_kind(const ingot_error *error);
// The first line gives the file, the place and the cause. Further lines give the remedy. No newline ends it.
const char *ingot_error_message(const ingot_error *error);
// The model's status, numbered as in a generated header. It is 0 for the other kinds.
int ingot_error_status(const ingot_error *error);
void ingot_error_free(ingot_error *error);

// ---- Element types

typedef enum ingot_type {
    INGOT_TYPE_UNSUPPORTED = 0, // a model declares a type that Ingot lacks
    INGOT_TYPE_BOOL = 1,        // one byte, 0 or 1
    INGOT_TYPE_INT8 = 2,
    INGOT_TYPE_INT16 = 3,
    INGOT_TYPE_INT32 = 4,
    INGOT_TYPE_INT64 = 5,
    INGOT_TYPE_UINT8 = 6,
    INGOT_TYPE_UINT16 = 7,
    INGOT_TYPE_UINT32 = 8,
    INGOT_TYPE_UINT64 = 9,
    INGOT_TYPE_FLOAT16 = 10,
    INGOT_TYPE_BFLOAT16 = 11,
    INGOT_TYPE_FLOAT32 = 12,
    INGOT_TYPE_FLOAT64 = 13,
} ingot_type;

// Such as "float32", as NumPy spells it.
const char *ingot_type_name(ingot_type type);
// The bytes of one element; 0 for an unsupported type.
size_t ingot_type_size(ingot_type type);

// ---- Ports: the name, type and shape of an input or output

typedef struct ingot_port ingot_port;

// It may hold any character.
const char *ingot_port_name(const ingot_port *port);
// Whether a user who gives `name` may mean this port of a model: by its name, by its other name in a signature or in
// the graph, or by either with or without TensorFlow's ":0". Options take only the name itself.
bool ingot_port_answers_to(const ingot_port *port, const char *name);
ingot_type ingot_port_type(const ingot_port *port);
// The type's name, or the file's own word for a type that is unsupported.
const char *ingot_port_type_name(const ingot_port *port);
// -1 if unknown.
int ingot_port_rank(const ingot_port *port);
// -1 if unknown, or if there is no such axis.
int64_t ingot_port_dimension(const ingot_port *port, int axis);
// The name that the file gives an unknown dimension, or null.
const char *ingot_port_dimension_name(const ingot_port *port, int axis);
// In a quantized port, the integer `q` stands for `(q - zero_point) * scale`. Both are 0 for any other port, and for
// one that has a scale for each channel.
float ingot_port_scale(const ingot_port *port);
int64_t ingot_port_zero_point(const ingot_port *port);

// ---- Models: a file as it declares itself

typedef struct ingot_model ingot_model;

// The format is known by content. The file stays mapped, and must not change until the model is freed. Nor must its
// external data, which is read only from inside its folder. `path` may be a SavedModel's folder.
ingot_error *ingot_model_from_file(const char *path, ingot_model **model);
// The bytes are not copied, and must outlive the model. `name` stands for the file in messages.
ingot_error *ingot_model_from_memory(const void *bytes, size_t size, const char *name, ingot_model **model);
// The part of the file's graph between the named tensors, which may be inner ones. With no outputs named, the file's
// stay. The inputs are the named ones, then those of the file that are still needed. `model` must outlive `part`.
ingot_error *ingot_model_cut(const ingot_model *model, const char *const *inputs, size_t input_count,
                             const char *const *outputs, size_t output_count, ingot_model **part);
// The model that one of a file's signatures stands for; null asks for the default. A cut and a signature each keep the
// other, in either order. `model` must outlive `part`.
ingot_error *ingot_model_select_signature(const ingot_model *model, const char *name, ingot_model **part);
void ingot_model_free(ingot_model *model);

// For people to read, such as "ONNX, opset 13".
const char *ingot_model_format(const ingot_model *model);
size_t ingot_model_weight_bytes(const ingot_model *model);
// False for IR text that has only ordinary functions. Its exports are then the entries of its program.
bool ingot_model_has_graph(const ingot_model *model);

// An index past the count gives null, here and wherever else something is counted.
size_t ingot_model_input_count(const ingot_model *model);
const ingot_port *ingot_model_input(const ingot_model *model, size_t index);
size_t ingot_model_output_count(const ingot_model *model);
const ingot_port *ingot_model_output(const ingot_model *model, size_t index);

// A SavedModel that has several signatures, and no "serving_default", has no inputs or outputs until one is selected.
size_t ingot_model_signature_count(const ingot_model *model);
const char *ingot_model_signature_name(const ingot_model *model, size_t index);

// The kinds of operator that the model uses, and how many nodes have each.
size_t ingot_model_operator_count(const ingot_model *model);
const char *ingot_model_operator_name(const ingot_model *model, size_t index);
size_t ingot_model_operator_uses(const ingot_model *model, size_t index);
bool ingot_model_operator_is_supported(const ingot_model *model, size_t index);

// ---- Builders: a model made of IR, with no file. docs/ir.md describes the IR, and docs/op-reference.md its ops.
//
// A type is given as IR text writes it: "f32", "i32x4", "f32[2,3]", "{ptr, u8}", "$point". A symbol is given by its
// name, without "@", and may be used before it is added. Each call says where it adds, so any order will do.
//
// The `_add_` functions give no error. After the first that fails, all do nothing and give id 0, and
// `ingot_builder_finish` reports that failure. They accept a null builder in the same way.

typedef struct ingot_builder ingot_builder;

// These belong to the builder that gave them. Messages show value 7 as "%7", and block 7 as "b7".
typedef struct ingot_value {
    uint32_t id;
} ingot_value;
typedef struct ingot_block {
    uint32_t id;
} ingot_block;
typedef struct ingot_data {
    uint32_t id;
} ingot_data;

typedef enum ingot_linkage {
    INGOT_LINKAGE_LOCAL = 0,
    INGOT_LINKAGE_EXPORT = 1,
    INGOT_LINKAGE_EXTERN = 2, // another object defines it
} ingot_linkage;

// The op decides what is read. Leave the rest zero.
typedef struct ingot_attribute {
    int64_t integer;
    const char *name;     // of a symbol, an op or a struct's field
    const int64_t *items; // of a list
    size_t count;
} ingot_attribute;

// `name` stands for a file in messages.
ingot_error *ingot_builder_create(const char *name, ingot_builder **builder);
void ingot_builder_free(ingot_builder *builder);
// Verifies all that has been added, and makes a model of it that needs the builder no longer. The builder stays as it
// was, and may be added to and finished again.
ingot_error *ingot_builder_finish(const ingot_builder *builder, ingot_model **model);

// A named struct, such as "$point = {x: f32, y: f32}". Add it before its first use.
void ingot_builder_add_type(ingot_builder *builder, const char *definition);

// Gives the function's first block, which also stands for the function. That of an external one takes only parameters.
ingot_block ingot_builder_add_function(ingot_builder *builder, const char *name, ingot_linkage linkage);
// Any block of a function will do for `function`, here and for a result.
ingot_block ingot_builder_add_block(ingot_builder *builder, ingot_block function);
// Those of a first block are the function's, and `name` is what its callers see. It may be null. A last parameter of
// type "..." makes an external function variadic.
ingot_value ingot_builder_add_parameter(ingot_builder *builder, ingot_block block, const char *name, const char *type);
void ingot_builder_add_result(ingot_builder *builder, ingot_block function, const char *name, const char *type);

// Appends any op but a constant. `type` may be null where the operands decide it, or there is no result. Once a block
// has its terminator, it takes only constants and ops that touch no memory, which go before that.
ingot_value ingot_builder_add_op(ingot_builder *builder, ingot_block block, const char *op, const char *type,
                                 const ingot_value *operands, size_t operand_count, const ingot_attribute *attributes,
                                 size_t attribute_count);
// The next edge of the terminator that `from` has. A branch's true edge is first, and a switch's default last.
void ingot_builder_add_edge(ingot_builder *builder, ingot_block from, ingot_block to, const ingot_value *arguments,
                            size_t count);

// A scalar, or a vector or tensor with every element the same. The number is converted as by the op `convert`.
ingot_value ingot_builder_add_integer(ingot_builder *builder, ingot_block block, const char *type, int64_t number);
ingot_value ingot_builder_add_float(ingot_builder *builder, ingot_block block, const char *type, double number);
// A vector or tensor of `count` elements. Here and in data, a `ptr` is given as a uint64_t.
ingot_value ingot_builder_add_literal(ingot_builder *builder, ingot_block block, const char *type, const void *elements,
                                      size_t count);

// Data starts empty, and its parts follow each other without padding. An alignment of 0 suits its widest elements.
ingot_data ingot_builder_add_data(ingot_builder *builder, const char *name, ingot_linkage linkage, bool writable,
                                  size_t alignment);
// `count` scalars of a type. Null `elements` are zeros.
void ingot_builder_add_elements(ingot_builder *builder, ingot_data data, const char *type, const void *elements,
                                size_t count);
// A `ptr` to `offset` bytes past a symbol.
void ingot_builder_add_address(ingot_builder *builder, ingot_data data, const char *symbol, int64_t offset);

// ---- Options: how to compile. Wherever `const ingot_options *` is taken, null means the defaults.
//
// A setter replaces what was set before under the same name. One that fails changes nothing.

typedef struct ingot_options ingot_options;

typedef enum ingot_fp {
    INGOT_FP_FAST = 0,   // the default: may fuse and reassociate
    INGOT_FP_STRICT = 1, // the same bits on every target and level
} ingot_fp;

ingot_error *ingot_options_create(ingot_options **options);
void ingot_options_free(ingot_options *options);

// Fixes a named dimension everywhere.
ingot_error *ingot_options_set_dimension(ingot_options *options, const char *name, int64_t size);
// The same with one or more distinct sizes. Several give an entry for each, such as "run_seq32", over one copy of the
// weights. Several such dimensions combine in the order in which they were first set, as in "run_batch1_seq32".
ingot_error *ingot_options_set_dimension_sizes(ingot_options *options, const char *name, const int64_t *sizes,
                                               size_t count);
// Keeps `output` in the context as the next call's `input`, zero at first. Both leave the argument list.
ingot_error *ingot_options_set_state(ingot_options *options, const char *input, const char *output);
// Adds an output "grad/NAME" for each input or weight named: the gradient of `output`, which may be any tensor of
// floats. Unless that has one element, adds a last input "seed/OUTPUT", the vector of the vector-Jacobian product. Null
// and no names take this back.
ingot_error *ingot_options_set_gradient(ingot_options *options, const char *output, const char *const *names,
                                        size_t count);
// Gives a named weight other elements, of its own shape. Floats are converted to its type. It is checked when
// compiling.
ingot_error *ingot_options_set_weight(ingot_options *options, const char *name, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements);
// Fixes an input's shape, whatever sizes its named dimensions have elsewhere.
ingot_error *ingot_options_set_shape(ingot_options *options, const char *input, int rank, const int64_t *dimensions);
// Fixes an input's shape and value, so that it leaves the argument list. `type` must be the input's own.
ingot_error *ingot_options_set_constant(ingot_options *options, const char *input, ingot_type type, int rank,
                                        const int64_t *dimensions, const void *elements);
// Fixes an input's shape, and its value too if that turns out to decide a shape. Only then does it leave the list.
ingot_error *ingot_options_set_sample(ingot_options *options, const char *input, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements);
ingot_error *ingot_options_set_fp(ingot_options *options, ingot_fp mode);
// Makes code that uses no floating-point or vector register, and does IEEE 754 arithmetic in integers. Default false.
ingot_error *ingot_options_set_soft_float(ingot_options *options, bool soft);
// Whether INGOT_FP_FAST may use Winograd's method, which makes a convolution faster and its weights larger. Default
// true.
ingot_error *ingot_options_set_winograd(ingot_options *options, bool allow);
// Divides each large kernel into at most this many tasks, from 1 (the default) to 1024. Above 1, an object has
// `_parallel` entry points, and `ingot_entry_run_parallel` uses its callback. The results stay the same, bit for bit.
ingot_error *ingot_options_set_threads(ingot_options *options, int threads);
// An architecture or a triple, and one of its levels or "native". A null `target` is this machine's. A null `cpu` is
// "native" for `ingot_compile` on this machine's target, and otherwise the target's default level.
ingot_error *ingot_options_set_target(ingot_options *options, const char *target, const char *cpu);
// On riscv64, "lp64d" or, with soft float, "lp64". Null is the target's default. It is checked when compiling.
ingot_error *ingot_options_set_abi(ingot_options *options, const char *abi);
// The prefix of the generated symbols: a C identifier. By default `ingot_build` makes one from the file's name.
ingot_error *ingot_options_set_prefix(ingot_options *options, const char *prefix);
// Makes `ingot_compile` keep the unoptimized graph for the reference interpreter, which is slow. Threads take turns
// to run such a program.
ingot_error *ingot_options_set_interpret(ingot_options *options, bool interpret);
// Gives the address of a function or of data that IR text declares `extern`, or 0 if there is none.
typedef uintptr_t ingot_resolver(void *context, const char *name);
// `ingot_compile` asks `resolver` about each external symbol that is used, and without one refuses them all. Both
// arguments are kept.
ingot_error *ingot_options_set_resolver(ingot_options *options, ingot_resolver *resolver, void *context);
// Experimental. Writes the `size` bytes of `program` to an executable file, and starts `command`, a list that ends with
// null, with that file's path added. Gives a stream socket that is joined to the command's standard input and output,
// or -1. The library closes the socket when the program is freed, and the command then ends.
typedef int ingot_launcher(void *context, const char *const *command, const void *program, size_t size);
// Experimental. Lets `ingot_compile` take a target or a level that this machine cannot run. Such a program has
// `launcher` start qemu-user at its first call. Its buffers are in the host's byte order as ever. Threads take turns
// with it. It runs its tasks in turn, has no external symbols and calls no kernel handler. Both arguments are kept.
ingot_error *ingot_options_set_launcher(ingot_options *options, ingot_launcher *launcher, void *context);
// Verifies the IR after every pass, as checked builds always do.
ingot_error *ingot_options_set_verify(ingot_options *options, bool verify);
// Has `handler` called, during each compilation and on its thread, with one line of ASCII for each decision to inline
// or fuse, or not to. The line lasts only for the call, and its wording may change in any release. Null asks for none.
typedef void ingot_remark_handler(void *context, const char *line);
ingot_error *ingot_options_set_remarks(ingot_options *options, ingot_remark_handler *handler, void *context);
// Has `handler` called, during each compilation and on its thread, with the path of each file that it reads: the
// model's own, and its external data or checkpoint. A path may come more than once, and lasts only for the call. Both
// arguments are kept, and null asks for no calls.
typedef void ingot_file_handler(void *context, const char *path);
ingot_error *ingot_options_set_file_handler(ingot_options *options, ingot_file_handler *handler, void *context);

// ---- Compiling to files

// `path` is FILE.o, an object, or FILE.so, a shared object, each with its header FILE.h beside it; or FILE.s, an
// assembly listing. No file is ever left half-written, and after a failure earlier files are as they were.
ingot_error *ingot_build(const ingot_model *model, const ingot_options *options, const char *path);

// ---- Compiling to memory, and running

typedef struct ingot_program ingot_program;
// One function of a program. Every dimension of its ports is known.
typedef struct ingot_entry ingot_entry;

// The model must outlive the program.
ingot_error *ingot_compile(const ingot_model *model, const ingot_options *options, ingot_program **program);
void ingot_program_free(ingot_program *program);

// Lets programs share packed weights that are equal, as those of one model are when it is compiled for several shapes.
// A cache only grows. Threads may compile with it at once, while its earlier programs run. It must outlive them all.
typedef struct ingot_weight_cache ingot_weight_cache;

ingot_error *ingot_weight_cache_create(ingot_weight_cache **cache);
void ingot_weight_cache_free(ingot_weight_cache *cache);
size_t ingot_weight_cache_bytes(const ingot_weight_cache *cache);
// `cache` is kept, and null asks for none. Files, and programs that are interpreted or emulated, are not affected.
ingot_error *ingot_options_set_weight_cache(ingot_options *options, ingot_weight_cache *cache);

// A context is all the memory that a run writes, outputs and stack aside. The caller allocates it, aligned as by
// `malloc`. It serves one caller at a time, holds no pointers, and may be moved or copied between calls.
size_t ingot_program_context_size(const ingot_program *program);
// Takes uninitialized memory, and resets all state.
ingot_error *ingot_program_init(const ingot_program *program, void *context);

// The tensors that a context keeps from call to call: paired inputs, and variables that the model writes. Each lies at
// its offset in the context, in the target's byte order, where the caller may read or write it between calls.
size_t ingot_program_state_count(const ingot_program *program);
const ingot_port *ingot_program_state(const ingot_program *program, size_t index);
size_t ingot_program_state_offset(const ingot_program *program, size_t index);

// There is at least one entry. The first runs the model. With several sizes there is one for each combination, the
// last dimension varying fastest, and they share a context.
//
// Without a graph, there is one for each exported function, in the text's order. A scalar is a port of rank 0, a vector
// one of rank 1, and `ptr` is uint64. A struct has a port for each of these inside it, named as in "point.x". Writable
// data belongs to the program and not to a context; when interpreted, it starts afresh in each run.
size_t ingot_program_entry_count(const ingot_program *program);
const ingot_entry *ingot_program_entry(const ingot_program *program, size_t index);

// As in a generated header, without the prefix: "run". Of an exported function, its whole name.
const char *ingot_entry_name(const ingot_entry *entry);
size_t ingot_entry_input_count(const ingot_entry *entry);
const ingot_port *ingot_entry_input(const ingot_entry *entry, size_t index);
size_t ingot_entry_output_count(const ingot_entry *entry);
const ingot_port *ingot_entry_output(const ingot_entry *entry, size_t index);

// Takes an initialized context and one buffer for each port. An output overlaps no other buffer. Compiled code
// allocates nothing unless it fails.
ingot_error *ingot_entry_run(const ingot_entry *entry, void *context, const void *const *inputs, void *const *outputs);

// The library starts no thread. A parallel-for calls `task(argument, index)` once for each index below `range`, in any
// order and on any threads, and returns when all have. It is shaped like `pthreadpool_parallelize_1d`. The flags are 0.
typedef void ingot_task(void *argument, size_t index);
typedef void ingot_parallel_for(void *pool, ingot_task *task, void *argument, size_t range, uint32_t flags);
// As `ingot_entry_run`, with the tasks handed to `parallel_for` unless that is null. `pool` is only passed on to it.
ingot_error *ingot_entry_run_parallel(const ingot_entry *entry, void *context, ingot_parallel_for *parallel_for,
                                      void *pool, const void *const *inputs, void *const *outputs);

// ---- Training. With an optimizer, the weights to train live in the context, and a program has twice the entries:
// those that run the model, and then a "step" for each. A step takes the model's inputs, any "target/OUTPUT" and a
// "learning_rate". It gives the "loss", and updates the weights if that is finite.

// The formulas are PyTorch's.
typedef enum ingot_optimizer {
    INGOT_OPTIMIZER_NONE = 0, // the default: no training
    INGOT_OPTIMIZER_SGD = 1,
    INGOT_OPTIMIZER_MOMENTUM = 2,
    INGOT_OPTIMIZER_NESTEROV = 3,
    INGOT_OPTIMIZER_ADAM = 4,
} ingot_optimizer;

// Each is a mean.
typedef enum ingot_loss {
    INGOT_LOSS_DEFAULT = 0,       // cross-entropy if the output is a softmax or its logarithm, and otherwise refused
    INGOT_LOSS_MSE = 1,           // the target is like the output
    INGOT_LOSS_CROSS_ENTROPY = 2, // the target has an int64 class for each row; a negative one leaves the row out
    INGOT_LOSS_OUTPUT = 3,        // the output itself, with no target
} ingot_loss;

ingot_error *ingot_options_set_optimizer(ingot_options *options, ingot_optimizer optimizer);
// With no names, the default, all weights are trained that one would train.
ingot_error *ingot_options_set_trained_weights(ingot_options *options, const char *const *names, size_t count);
// A null `output` is the model's only one.
ingot_error *ingot_options_set_loss(ingot_options *options, ingot_loss loss, const char *output);
// From 0 to below 1. Default 0.9.
ingot_error *ingot_options_set_momentum(ingot_options *options, double momentum);
// Adam's, each from 0 to below 1. Default 0.9 and 0.999.
ingot_error *ingot_options_set_betas(ingot_options *options, double first, double second);
// Adam's, from 1e-30 to below 1. Default 1e-8.
ingot_error *ingot_options_set_epsilon(ingot_options *options, double epsilon);

// The weights that are trained, by name.
size_t ingot_program_weight_count(const ingot_program *program);
const ingot_port *ingot_program_weight(const ingot_program *program, size_t index);
// Copies one out of an initialized context.
void ingot_program_read_weight(const ingot_program *program, const void *context, size_t index, void *elements);

// The weights and the optimizer's state, as bytes that are the same on every target and in an object's `_save`.
size_t ingot_program_saved_size(const ingot_program *program);
void ingot_program_save(const ingot_program *program, const void *context, void *saved);
// Takes an initialized context. What other weights or another optimizer have saved is a status, and changes nothing.
ingot_error *ingot_program_restore(const ingot_program *program, void *context, const void *saved, size_t size);

// ---- Profiling. The library reads no clock: it calls handlers, which may. Both arguments of each setter are kept, and
// a null handler asks for no calls.

// Called on a compilation's thread as each step starts, and with a null `step` once it has ended or failed. A step is a
// pass, or work such as "import"; its name lasts for good, but may change in any release. `function` is what it works
// on, or null for the whole program, and lasts only for the call.
typedef void ingot_step_handler(void *context, const char *step, const char *function);
ingot_error *ingot_options_set_step_handler(ingot_options *options, ingot_step_handler *handler, void *context);

// Makes `ingot_compile` write code that calls `handler`, on the caller's thread, with the index of each kernel as it
// starts, and with INGOT_NO_KERNEL after the last unless the run fails. The kernels themselves are the same. A loop or
// a branch counts as one kernel, with its bodies. Files and interpreted programs are not affected.
#define INGOT_NO_KERNEL SIZE_MAX
typedef void ingot_kernel_handler(void *context, size_t kernel);
ingot_error *ingot_options_set_kernel_handler(ingot_options *options, ingot_kernel_handler *handler, void *context);

typedef struct ingot_kernel ingot_kernel;

// Those of all entries, each entry's in the order in which they run. There are none without a kernel handler.
size_t ingot_program_kernel_count(const ingot_program *program);
const ingot_kernel *ingot_program_kernel(const ingot_program *program, size_t index);

// One line of ASCII for people to read, such as "matmul f32[1,64] f32[64,10] -> f32[1,10]".
const char *ingot_kernel_summary(const ingot_kernel *kernel);
// Estimates for one call: its arithmetic, with a multiply-add as two, and the bytes of the tensors it reads and writes.
double ingot_kernel_operations(const ingot_kernel *kernel);
double ingot_kernel_bytes(const ingot_kernel *kernel);
// The model's nodes that it computes, wholly or in part. The texts may hold any character, and may be empty.
size_t ingot_kernel_node_count(const ingot_kernel *kernel);
const char *ingot_kernel_node_name(const ingot_kernel *kernel, size_t index);
const char *ingot_kernel_node_operator(const ingot_kernel *kernel, size_t index);

// ---- Tensors in files

typedef struct ingot_tensor ingot_tensor;

// Reads an ONNX TensorProto, such as the `input_0.pb` of a test data set. Integers of 4 or 2 bits become bytes.
ingot_error *ingot_tensor_from_onnx_file(const char *path, ingot_tensor **tensor);
const ingot_port *ingot_tensor_port(const ingot_tensor *tensor);
const void *ingot_tensor_elements(const ingot_tensor *tensor);
void ingot_tensor_free(ingot_tensor *tensor);

// ---- Looking inside. The functions are stable, but the names of passes, and what they make of the IR, are
// experimental.

// The passes, in the order in which they run.
size_t ingot_pass_count(void);
const char *ingot_pass_name(size_t index);
const char *ingot_pass_summary(size_t index);

// Leaves large constants out of the IR's text, which then cannot be read back.
ingot_error *ingot_options_set_omit_weights(ingot_options *options, bool omit);

// The IR as text, after the named passes in the order given. With none, it is the model as imported.
ingot_error *ingot_ir_after(const ingot_model *model, const ingot_options *options, const char *const *names,
                            size_t count, char **text);
// The IR as text, after every pass up to and including the first of that name.
ingot_error *ingot_ir_until(const ingot_model *model, const ingot_options *options, const char *name, char **text);
void ingot_text_free(char *text);

// ---- Experimental: a page of HTML that shows a compilation. These functions may change in any release.

typedef struct ingot_page ingot_page;

ingot_error *ingot_page_create(ingot_page **page);
void ingot_page_free(ingot_page *page);
// `ingot_build` and `ingot_compile` replace what `page` shows, and make the same code as without it. A page serves one
// compilation at a time. It is kept, and null asks for none.
ingot_error *ingot_options_set_page(ingot_options *options, ingot_page *page);
// A document that needs no other file, to be freed by `ingot_text_free`. It has a profile unless `profiled` is null.
// That is the same model with the same options and a kernel handler, and `seconds` has a time for each of its kernels,
// negative for one that did not run.
ingot_error *ingot_page_html(const ingot_page *page, const ingot_program *profiled, const double *seconds, char **text);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
