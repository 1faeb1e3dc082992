// Several threads use the same handles at once. Build with -fsanitize=thread to see races that leave the answers right.
#include "api_support.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, WAYS = 2 }; // compiled and interpreted

typedef struct Shared {
    const ingot_model *model;
    ingot_options *options[WAYS];
    ingot_program *programs[WAYS];
    ingot_builder *builder;
    pthread_barrier_t start;
} Shared;

typedef struct Outcome {
    uint64_t own[WAYS], shared[WAYS], built, text;
} Outcome;

typedef struct Worker {
    pthread_t thread;
    Shared *shared;
    Outcome outcome;
    ingot_error *error;
} Worker;

static ingot_error *compile_and_hash(const ingot_model *model, const ingot_options *options, uint64_t *hash) {
    ingot_program *program;
    ingot_error *error = ingot_compile(model, options, &program);
    if (!error) error = run_and_hash(program, hash);
    ingot_program_free(program);
    return error;
}

static ingot_error *use_all(const Shared *shared, Outcome *outcome) {
    ingot_error *error = NULL;
    for (size_t way = 0; way < WAYS; way++) {
        if (!error) error = run_and_hash(shared->programs[way], &outcome->shared[way]);
        if (!error) error = compile_and_hash(shared->model, shared->options[way], &outcome->own[way]);
    }
    ingot_model *built = NULL;
    char *text = NULL;
    if (!error) error = ingot_builder_finish(shared->builder, &built);
    if (!error) error = compile_and_hash(built, shared->options[0], &outcome->built);
    if (!error) error = ingot_ir_after(shared->model, shared->options[0], NULL, 0, &text);
    if (!error) outcome->text = hash_bytes(0, text, strlen(text));
    if (!error) error = ingot_build(shared->model, shared->options[0], "threads_test.so");
    ingot_text_free(text);
    ingot_model_free(built);
    return error;
}

static void *work(void *context) {
    Worker *worker = context;
    pthread_barrier_wait(&worker->shared->start);
    worker->error = use_all(worker->shared, &worker->outcome);
    return NULL;
}

static void threads_agree(void **state) {
    ingot_model *model;
    assert_success(ingot_model_from_file(*state, &model));
    Shared shared = {.model = model};
    for (size_t way = 0; way < WAYS; way++) {
        assert_success(ingot_options_create(&shared.options[way]));
        assert_success(ingot_options_set_interpret(shared.options[way], way));
        assert_success(ingot_compile(model, shared.options[way], &shared.programs[way]));
    }
    ingot_weight_cache *cache;
    assert_success(ingot_weight_cache_create(&cache));
    assert_success(ingot_options_set_weight_cache(shared.options[0], cache));
    assert_success(ingot_builder_create("made", &shared.builder));
    build_counter(shared.builder);

    Worker workers[THREADS] = {0};
    assert_int_equal(pthread_barrier_init(&shared.start, NULL, THREADS), 0);
    for (Worker *worker = workers; worker < workers + THREADS; worker++) {
        worker->shared = &shared;
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
    }
    for (size_t i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&shared.start);

    Outcome alone;
    assert_success(use_all(&shared, &alone));
    for (size_t i = 0; i < THREADS; i++) {
        assert_success(workers[i].error);
        assert_memory_equal(&workers[i].outcome, &alone, sizeof alone);
    }
    assert_int_equal(remove("threads_test.so") | remove("threads_test.h"), 0);
    for (size_t way = 0; way < WAYS; way++) {
        ingot_program_free(shared.programs[way]);
        ingot_options_free(shared.options[way]);
    }
    ingot_weight_cache_free(cache);
    ingot_builder_free(shared.builder);
    ingot_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        {"ONNX", threads_agree, .initial_state = SOURCES "examples/digits/digits.onnx"},
        {"SavedModel", threads_agree, .initial_state = UNPACKED "session"},
        {"TFLite", threads_agree, .initial_state = UNPACKED "model.tflite"},
        {"MLIR", threads_agree, .initial_state = SOURCES "tests/lit/tensorflow/counted_loop.mlir"},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
