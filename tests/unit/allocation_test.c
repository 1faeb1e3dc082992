// Every call of the API that allocates is made again and again on the same handles, with a later allocation failing
// each time, until it gets through. Each failure must be reported as one of memory, the results must be those of an
// undisturbed run, and everything must be given back.
//
// Arenas seldom ask the system for memory, though any of their allocations may be the one that does. So these are made
// to fail too: a sample of them, or far more under INGOT_FULL=1.
#include "api_support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum Source { SYSTEM, SYSTEM_FOR_GOOD, ARENA, NOTHING } Source;

static Source failing = NOTHING;
static long allocations_left; // the one that brings this to 0 fails
static bool armed;
static long blocks, mapped_bytes, failures;

// ---- The linker sends the library's calls here.

static bool fails(Source source) {
    if (!armed || (failing == ARENA) != (source == ARENA)) return false;
    allocations_left--;
    bool failed = failing == SYSTEM_FOR_GOOD ? allocations_left <= 0 : allocations_left == 0;
    if (failed) errno = ENOMEM;
    return failed;
}

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(type, name, ...)                                                                                          \
    type __real_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) { return fails(SYSTEM) ? NULL : counted(__real_malloc(size)); }
WRAP(void *, calloc, size_t count, size_t size) { return fails(SYSTEM) ? NULL : counted(__real_calloc(count, size)); }
WRAP(void *, aligned_alloc, size_t alignment, size_t size) { return counted(__real_aligned_alloc(alignment, size)); }
WRAP(FILE *, fopen, const char *path, const char *mode) {
    return strchr(mode, 'w') && fails(SYSTEM) ? NULL : __real_fopen(path, mode);
}
WRAP(char *, realpath, const char *path, char *real) { return fails(SYSTEM) ? NULL : __real_realpath(path, real); }
WRAP(int, mprotect, void *start, size_t size, int protection) {
    return fails(SYSTEM) ? -1 : __real_mprotect(start, size, protection);
}

WRAP(void, free, void *block) {
    blocks -= block != NULL;
    __real_free(block);
}

WRAP(void *, mmap, void *start, size_t size, int protection, int flags, int descriptor, off_t offset) {
    void *mapping = fails(SYSTEM) ? MAP_FAILED : __real_mmap(start, size, protection, flags, descriptor, offset);
    mapped_bytes += mapping != MAP_FAILED ? (long)size : 0;
    return mapping;
}

WRAP(int, munmap, void *start, size_t size) {
    mapped_bytes -= (long)size;
    return __real_munmap(start, size);
}

static Arena *unless_it_fails(Arena *arena) {
    if (fails(ARENA)) session_fail_out_of_memory(arena->session);
    return arena;
}

WRAP(void *, arena_allocate, Arena *arena, size_t count, size_t size) {
    return __real_arena_allocate(unless_it_fails(arena), count, size);
}
WRAP(void *, arena_allocate_uninitialized, Arena *arena, size_t count, size_t size) {
    return __real_arena_allocate_uninitialized(unless_it_fails(arena), count, size);
}
WRAP(void *, arena_copy, Arena *arena, const void *items, size_t count, size_t size) {
    return __real_arena_copy(unless_it_fails(arena), items, count, size);
}
WRAP(char *, arena_string, Arena *arena, const char *text, size_t length) {
    return __real_arena_string(unless_it_fails(arena), text, length);
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- Sweeping

static long spacing; // an arena's failures lie this fraction of their number apart

static void arm(long number) {
    allocations_left = number;
    armed = failing != NOTHING;
}

// Whether the call is to be made again. It may get through a failure, as by reading a file that it cannot map.
static bool judge(ingot_error *error, const char *call, long *number) {
    armed = false;
    if (allocations_left > 0) {
        assert_success(error);
        return false;
    }
    if (error ? ingot_error_get_kind(error) != INGOT_ERROR_MEMORY : failing == ARENA)
        fail_msg("allocation %ld of %s: %s", *number, call, error ? ingot_error_message(error) : "no error");
    ingot_error_free(error);
    failures++;
    *number += 1 + (failing == ARENA ? *number / spacing : 0);
    return true;
}

// `undo` gives back whatever the call made, which is null after an error.
#define SWEEP_AND_UNDO(call, undo)                                                                                     \
    for (long number = 1; arm(number), judge(call, #call, &number);) undo
#define SWEEP(call) SWEEP_AND_UNDO(call, (void)0)

static uint64_t hash_text(uint64_t hash, const char *text) { return hash_bytes(hash, text, strlen(text)); }

static uint64_t hash_and_remove(uint64_t hash, const char *path) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    for (int byte; (byte = getc(file)) != EOF;) hash = hash_word(hash, (uint64_t)byte);
    assert_int_equal(fclose(file) | remove(path), 0);
    return hash;
}

static uint64_t sweep_running(const ingot_model *model, ingot_options *options) {
    uint64_t all = 0, hash;
    for (int interpret = 1; interpret >= 0; interpret--) {
        ingot_program *program;
        assert_success(ingot_options_set_interpret(options, interpret));
        SWEEP_AND_UNDO(ingot_compile(model, options, &program), ingot_program_free(program));
        SWEEP(run_and_hash(program, &hash));
        ingot_program_free(program);
        all = hash_word(all, hash);
    }
    return all;
}

static uint64_t sweep_writing(const ingot_model *model, const ingot_options *options) {
    char *text;
    SWEEP_AND_UNDO(ingot_ir_after(model, options, NULL, 0, &text), ingot_text_free(text));
    uint64_t hash = hash_text(0, text);
    ingot_text_free(text);
    SWEEP_AND_UNDO(ingot_ir_until(model, options, ingot_pass_name(ingot_pass_count() - 1), &text),
                   ingot_text_free(text));
    hash = hash_text(hash, text);
    ingot_text_free(text);
    const char *const paths[] = {"m.o", "m.so", "m.s"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SWEEP(ingot_build(model, options, paths[i]));
        hash = hash_and_remove(hash, paths[i]);
    }
    return hash_and_remove(hash, "m.h");
}

// ---- What is swept. Each gives a hash of its results.

static ingot_options *create_options(void) {
    ingot_options *options;
    SWEEP_AND_UNDO(ingot_options_create(&options), ingot_options_free(options));
    return options;
}

static ingot_model *open_file(const char *path) {
    ingot_model *model;
    SWEEP_AND_UNDO(ingot_model_from_file(path, &model), ingot_model_free(model));
    return model;
}

static uint64_t run_and_free(ingot_model *model, ingot_options *options) {
    uint64_t hash = sweep_running(model, options);
    ingot_options_free(options);
    ingot_model_free(model);
    return hash;
}

static uint64_t use_file(const char *path) { return run_and_free(open_file(path), create_options()); }

static uint64_t use_parts(const char *path) {
    ingot_model *model = open_file(path), *selected, *part;
    SWEEP_AND_UNDO(ingot_model_select_signature(model, "serving_default", &selected), ingot_model_free(selected));
    SWEEP_AND_UNDO(ingot_model_cut(selected, NULL, 0, (const char *[]){"sum"}, 1, &part), ingot_model_free(part));
    ingot_options *options = create_options();
    for (size_t i = 0; i < ingot_model_input_count(part); i++)
        SWEEP(ingot_options_set_shape(options, ingot_port_name(ingot_model_input(part, i)), 2, (int64_t[]){1, 3}));
    uint64_t hash = run_and_free(part, options);
    ingot_model_free(selected);
    ingot_model_free(model);
    return hash;
}

static void ignore_remark(void *context, const char *line) {}
static void ignore_kernel(void *context, size_t kernel) {}
static int refuse_to_launch(void *context, const char *const *command, const void *program, size_t size) { return -1; }

// The error of a call that is meant to fail needs memory too.
static ingot_error *unless_of_kind(ingot_error_kind kind, ingot_error *error) {
    assert_non_null(error);
    if (ingot_error_get_kind(error) != kind) return error;
    ingot_error_free(error);
    return NULL;
}

static uint64_t use_options(const char *text) {
    ingot_model *model;
    SWEEP_AND_UNDO(ingot_model_from_memory(text, strlen(text), "text.ir", &model), ingot_model_free(model));
    ingot_options *options = create_options();
    const int64_t shape[] = {2};
    const float elements[] = {3, 4};
    SWEEP(ingot_options_set_sample(options, "x", INGOT_TYPE_FLOAT32, 1, shape, elements));
    SWEEP(ingot_options_set_constant(options, "c", INGOT_TYPE_FLOAT32, 1, shape, elements));
    SWEEP(ingot_options_set_state(options, "before", "after"));
    SWEEP(ingot_options_set_prefix(options, "prefix"));
    SWEEP(ingot_options_set_target(options, NULL, "native"));
    SWEEP(ingot_options_set_threads(options, 2));
    SWEEP(ingot_options_set_remarks(options, ignore_remark, NULL));
    SWEEP(ingot_options_set_kernel_handler(options, ignore_kernel, NULL));
    uint64_t hash = sweep_running(model, options);
    hash = hash_word(hash, sweep_writing(model, options));

    ingot_program *program;
    SWEEP(ingot_options_set_target(options, "riscv64", NULL));
    SWEEP(ingot_options_set_abi(options, "lp64d"));
    SWEEP(ingot_options_set_launcher(options, refuse_to_launch, NULL));
    SWEEP_AND_UNDO(ingot_compile(model, options, &program), ingot_program_free(program));
    ingot_program_free(program);

    SWEEP(unless_of_kind(INGOT_ERROR_USAGE, ingot_options_set_target(options, "vax", NULL)));
    SWEEP(ingot_options_set_dimension(options, "batch", 1));
    SWEEP(ingot_options_set_dimension_sizes(options, "length", (int64_t[]){1, 2}, 2));
    SWEEP(unless_of_kind(INGOT_ERROR_REFUSED, ingot_compile(model, options, &program)));
    ingot_options_free(options);
    ingot_model_free(model);
    return hash;
}

static uint64_t use_gradient(const char *path) {
    ingot_options *options = create_options();
    SWEEP(ingot_options_set_gradient(options, "output0", (const char *[]){"w"}, 1));
    return run_and_free(open_file(path), options);
}

// Takes a step on one image, and hashes the loss and what it has learnt.
static ingot_error *step_and_hash(const ingot_program *program, uint64_t *hash) {
    static uint64_t context[1 << 14], saved[1 << 14];
    static float weight[1 << 12];
    const float image[64] = {1, 0.5F}, rate = 0.01F;
    const int64_t label = 3;
    float loss = 0;
    assert_true(ingot_program_context_size(program) <= sizeof context);
    ingot_error *error = ingot_program_init(program, context);
    if (!error)
        error = ingot_entry_run(ingot_program_entry(program, 1), context, (const void *[]){image, &label, &rate},
                                (void *[]){&loss});
    if (error) return error;
    size_t size = ingot_program_saved_size(program);
    ingot_program_save(program, context, saved);
    ingot_program_read_weight(program, context, 0, weight);
    *hash = hash_bytes(hash_bytes(hash_bytes(0, &loss, sizeof loss), saved, size), weight, sizeof weight);
    error = unless_of_kind(INGOT_ERROR_STATUS, ingot_program_restore(program, context, saved, size - 1));
    return error ? error : ingot_program_restore(program, context, saved, size);
}

static uint64_t use_training(const char *path) {
    ingot_model *model = open_file(path);
    ingot_options *options = create_options();
    assert_success(ingot_options_set_optimizer(options, INGOT_OPTIMIZER_ADAM));
    SWEEP(ingot_options_set_trained_weights(options, (const char *[]){"dense", "dense_bias"}, 2));
    SWEEP(ingot_options_set_loss(options, INGOT_LOSS_CROSS_ENTROPY, "scores"));
    SWEEP(ingot_options_set_weight(options, "dense_bias", INGOT_TYPE_FLOAT64, 1, (int64_t[]){10}, (double[10]){1, 2}));
    uint64_t all = 0, hash = 0;
    for (int interpret = 1; interpret >= 0; interpret--) {
        ingot_program *program;
        assert_success(ingot_options_set_interpret(options, interpret));
        SWEEP_AND_UNDO(ingot_compile(model, options, &program), ingot_program_free(program));
        SWEEP(step_and_hash(program, &hash));
        ingot_program_free(program);
        all = hash_word(all, hash);
    }
    SWEEP(ingot_build(model, options, "m.o"));
    ingot_options_free(options);
    ingot_model_free(model);
    return hash_and_remove(hash_and_remove(all, "m.o"), "m.h");
}

// The second program finds its weights in the cache, and both give what one without a cache does.
static uint64_t use_weight_cache(const char *path) {
    ingot_model *model = open_file(path);
    ingot_options *options = create_options();
    uint64_t hash = sweep_running(model, options);
    ingot_weight_cache *cache;
    SWEEP_AND_UNDO(ingot_weight_cache_create(&cache), ingot_weight_cache_free(cache));
    assert_success(ingot_options_set_weight_cache(options, cache));
    assert_int_equal(sweep_running(model, options), hash);
    size_t bytes = ingot_weight_cache_bytes(cache);
    assert_int_equal(run_and_free(model, options), hash);
    assert_true(bytes && ingot_weight_cache_bytes(cache) == bytes);
    ingot_weight_cache_free(cache);
    return hash;
}

static uint64_t use_page(const char *path) {
    ingot_model *model = open_file(path);
    ingot_options *options = create_options();
    ingot_page *page;
    char *text;
    SWEEP_AND_UNDO(ingot_page_create(&page), ingot_page_free(page));
    ingot_error *error = ingot_page_html(page, NULL, NULL, &text);
    assert_true(error && ingot_error_get_kind(error) == INGOT_ERROR_USAGE && !text);
    ingot_error_free(error);
    assert_success(ingot_options_set_page(options, page));
    uint64_t hash = run_and_free(model, options);
    SWEEP_AND_UNDO(ingot_page_html(page, NULL, NULL, &text), ingot_text_free(text));
    hash = hash_text(hash, text);
    ingot_text_free(text);
    ingot_page_free(page);
    return hash;
}

static ingot_error *build_model(ingot_model **model) {
    ingot_builder *builder;
    *model = NULL;
    ingot_error *error = ingot_builder_create("made", &builder);
    build_counter(builder);
    if (!error) error = ingot_builder_finish(builder, model);
    ingot_builder_free(builder);
    return error;
}

static uint64_t use_builder(const char *unused) {
    ingot_model *model;
    SWEEP_AND_UNDO(build_model(&model), ingot_model_free(model));
    uint64_t hash = sweep_writing(model, NULL);
    return hash_word(hash, run_and_free(model, create_options()));
}

static uint64_t use_tensor(const char *bytes) {
    FILE *file = fopen("tensor.pb", "wb");
    assert_non_null(file);
    assert_true(fputs(bytes, file) >= 0 && !fclose(file));
    ingot_tensor *tensor;
    SWEEP_AND_UNDO(ingot_tensor_from_onnx_file("tensor.pb", &tensor), ingot_tensor_free(tensor));
    uint64_t hash = hash_bytes(0, ingot_tensor_elements(tensor), 2);
    ingot_tensor_free(tensor);
    return hash_and_remove(hash, "tensor.pb");
}

typedef struct Use {
    uint64_t (*work)(const char *argument);
    const char *argument;
} Use;

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++) count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void survives(void **state) {
    const Use *use = *state;
    int descriptors = count_descriptors();
    failing = NOTHING;
    blocks = mapped_bytes = 0;
    uint64_t expected = use->work(use->argument);
    for (failing = SYSTEM; failing != NOTHING; failing++) {
        failures = 0;
        assert_int_equal(use->work(use->argument), expected);
        assert_true(failures > 0);
        assert_int_equal(blocks, 0);
        assert_int_equal(mapped_bytes, 0);
        assert_int_equal(count_descriptors(), descriptors);
    }
}

#define USE(name, work, argument)                                                                                      \
    {                                                                                                                  \
        name, survives, .initial_state = &(Use) { work, argument }                                                     \
    }

static const char with_state[] =
    "export function @main(%x: f32[2], %c: f32[2], %before: f32[2]) -> (y: f32[2], after: f32[2]) {\n"
    "    %after = add %before, %x\n"
    "    %grown = exp %after\n"
    "    %y = mul %grown, %c\n"
    "    return %y, %after\n"
    "}\n";

int main(void) {
    const char *full = getenv("INGOT_FULL");
    spacing = full && !strcmp(full, "1") ? 200 : 6;
    const struct CMUnitTest tests[] = {
        USE("options", use_options, with_state),
        USE("builder", use_builder, NULL),
        USE("tensor", use_tensor, "\x08\x02\x10\x02\x4a\x02\x07\x09"),
        USE("ONNX", use_file, SOURCES "examples/digits/digits.onnx"),
        USE("weight cache", use_weight_cache, SOURCES "examples/digits/digits.onnx"),
        USE("training", use_training, SOURCES "examples/digits/digits.onnx"),
        USE("page", use_page, SOURCES "examples/digits/digits.onnx"),
        USE("GraphDef", use_file, UNPACKED "functions.pb"),
        USE("GraphDef as text", use_file, UNPACKED "functions.pbtxt"),
        USE("SavedModel", use_parts, UNPACKED "module"),
        USE("TFLite", use_file, UNPACKED "model.tflite"),
        USE("MLIR, with a gradient", use_gradient, SOURCES "tests/lit/tensorflow/counted_loop.mlir"),
    };
    // Removing the folder shows that no temporary file is left in it.
    char folder[] = "allocation_test.XXXXXX";
    if (!mkdtemp(folder) || chdir(folder)) return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed || chdir("..") || rmdir(folder);
}
