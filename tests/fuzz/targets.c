#include "targets.h"

#include "driver/error.h"
#include "driver/model.h"
#include "import/protobuf.h"
#include "import/tensorflow/checkpoint.h"
#include "target/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Files are written to the working folder. No model finds any beside it.
static const char model_path[] = "nowhere/saved_model.pb";

static bool succeeds(ingot_error *error) {
    if (!error) return true;
    ingot_error_kind kind = ingot_error_get_kind(error);
    if (kind == INGOT_ERROR_INTERNAL || kind == INGOT_ERROR_MEMORY) {
        fprintf(stderr, "ERROR: %s\n", ingot_error_message(error));
        abort();
    }
    ingot_error_free(error);
    return false;
}

// ---- Models. Their content tells their format, and their hash chooses the flags.

static size_t draw(uint64_t *hash, size_t count) {
    *hash = hash_word(*hash, 0);
    return (size_t)(*hash % count);
}

static void choose_machine_flags(ingot_options *options, uint64_t *hash) {
    size_t count = 1;
    while (target_at(count)) count++;
    const Target *target = target_at(draw(hash, count));
    const CpuLevel *level = &target->instructions->levels[draw(hash, target->instructions->level_count)];
    succeeds(ingot_options_set_target(options, target->name, level->name));
    succeeds(ingot_options_set_fp(options, draw(hash, 3) ? INGOT_FP_FAST : INGOT_FP_STRICT));
    succeeds(ingot_options_set_threads(options, draw(hash, 4) ? 1 : 4));
    succeeds(ingot_options_set_soft_float(options, !draw(hash, 16)));
}

static void choose_model_flags(ingot_options *options, const ingot_model *model, uint64_t *hash) {
    int64_t open_size = 1 + (int64_t)draw(hash, 4);
    for (size_t i = 0; i < ingot_model_input_count(model); i++) {
        const ingot_port *port = ingot_model_input(model, i);
        int rank = ingot_port_rank(port) < 0 ? 1 : ingot_port_rank(port);
        bool is_open = false;
        int64_t sizes[MAX_RANK];
        for (int axis = 0; axis < rank && rank <= MAX_RANK; axis++) {
            int64_t size = ingot_port_dimension(port, axis);
            sizes[axis] = size < 0 ? open_size : size;
            is_open |= size < 0;
        }
        if (is_open) succeeds(ingot_options_set_shape(options, ingot_port_name(port), rank, sizes));
    }
    const ingot_port *input = ingot_model_input(model, 0), *output = ingot_model_output(model, 0);
    if (input && output && !draw(hash, 8))
        succeeds(
            ingot_options_set_gradient(options, ingot_port_name(output), &(const char *){ingot_port_name(input)}, 1));
}

static void compile(Source source, bool is_hurried) {
    enum { SMALL_MODEL_BYTES = 1024 };
    static const char *const files[] = {"model.o", "model.o", "model.s", "model.so"};
    uint64_t hash = hash_bytes(0, source.bytes, source.size);
    ingot_model *model;
    ingot_options *options;
    if (!succeeds(model_from_copy(source, &model))) return;
    succeeds(ingot_options_create(&options));
    succeeds(ingot_options_set_verify(options, true));
    succeeds(ingot_options_set_omit_weights(options, true));
    choose_machine_flags(options, &hash);
    choose_model_flags(options, model, &hash);
    const char *file = files[draw(&hash, COUNT_OF(files))];
    char *text = NULL;
    succeeds(is_hurried && draw(&hash, 1 + source.size / SMALL_MODEL_BYTES)
                 ? ingot_ir_after(model, options, NULL, 0, &text)
                 : ingot_build(model, options, file));
    ingot_text_free(text);
    ingot_options_free(options);
    ingot_model_free(model);
}

static void fuzz_model(Input input) {
    compile((Source){model_path, input.bytes, .size = input.size}, input.is_hurried);
}

static void fuzz_tensor(Input input) {
    FILE *file = fopen("tensor.pb", "wb");
    if (!file || fwrite(input.bytes, 1, input.size, file) != input.size || fclose(file)) abort();
    ingot_tensor *tensor;
    succeeds(ingot_tensor_from_onnx_file("tensor.pb", &tensor));
    ingot_tensor_free(tensor);
}

// ---- Folders. One input holds several files, as a protobuf message that `seeds.py` writes.

enum { FOLDER_MODEL = 1, FOLDER_FILE = 2, FOLDER_KEY = 3, FILE_NAME = 1, FILE_BYTES = 2 };

typedef struct Folder {
    Input input;
    void (*use)(struct Folder *folder);
    Session *session;
    Source packed, model;
    Table files;
    Checkpoint *checkpoint;
    const char *key;
} Folder;

// No mutation would get past a checkpoint's checksums, so the linker puts this in their way.
// NOLINTBEGIN(bugprone-reserved-identifier)
bool __real_checksum_matches(Data data, uint32_t stored);

bool __wrap_checksum_matches(Data data, uint32_t stored) {
    __real_checksum_matches(data, stored);
    return true;
}
// NOLINTEND(bugprone-reserved-identifier)

// A copy, so that reading past its end is seen.
static Source unpack_file(Message message, uint64_t field) {
    Message file = protobuf_field(message, field);
    size_t size = (size_t)(file.end - file.next);
    return (Source){model_path, arena_copy(&message.session->arena, file.next, size, 1), .size = size};
}

static void unpack_folder(void *context) {
    Folder *folder = context;
    Arena *arena = folder->files.arena = &folder->session->arena;
    Message message = protobuf_open(folder->session, &folder->packed);
    folder->model = unpack_file(message, FOLDER_MODEL);
    folder->model.neighbors = &folder->files;
    while (protobuf_next(&message)) {
        if (message.field != FOLDER_FILE) continue;
        Source name = unpack_file(protobuf_message(&message), FILE_NAME);
        Source file = unpack_file(protobuf_message(&message), FILE_BYTES);
        map_set(&folder->files, name.bytes, name.size, arena_copy(arena, &file, 1, sizeof file));
    }
    folder->use(folder);
}

static void with_folder(Input input, void (*use)(Folder *folder)) {
    Folder folder = {input, use, .packed = {model_path, input.bytes, .size = input.size}};
    succeeds(attempt_in_new_session(&folder.session, unpack_folder, &folder));
    session_destroy(folder.session);
}

static void compile_folder(Folder *folder) { compile(folder->model, folder->input.is_hurried); }

static void read_tensor(void *context) {
    const Folder *folder = context;
    StoredTensor *stored = checkpoint_tensor(folder->checkpoint, folder->key, "");
    if (!stored) return;
    checkpoint_verify(stored);
    hash_bytes(0, stored->tensor.elements.bytes, stored->tensor.elements.size);
}

static void read_checkpoint(Folder *folder) {
    folder->checkpoint = checkpoint_open(folder->session, &folder->model, "variables/variables");
    for (Message message = protobuf_open(folder->session, &folder->packed); protobuf_next(&message);) {
        if (message.field != FOLDER_KEY) continue;
        folder->key = protobuf_string(&message);
        succeeds(attempt(folder->session, read_tensor, folder));
    }
}

static void fuzz_saved_model(Input input) { with_folder(input, compile_folder); }
static void fuzz_checkpoint(Input input) { with_folder(input, read_checkpoint); }

// `scripts/fuzz` reads the names from these rows.
static const FuzzTarget targets[] = {
    {"onnx", fuzz_model, SYNTAX_PROTOBUF},
    {"tflite", fuzz_model, SYNTAX_WORDS},
    {"graphdef", fuzz_model, SYNTAX_PROTOBUF},
    {"ir", fuzz_model, SYNTAX_TEXT},
    {"mlir", fuzz_model, SYNTAX_TEXT},
    {"saved-model", fuzz_saved_model, SYNTAX_PROTOBUF},
    {"protobuf-text", fuzz_model, SYNTAX_TEXT},
    {"protobuf", fuzz_tensor, SYNTAX_PROTOBUF},
    {"checkpoint", fuzz_checkpoint, SYNTAX_PROTOBUF},
    {"npy", fuzz_npy, SYNTAX_TEXT},
    {"npz", fuzz_npz, SYNTAX_BYTES},
};

const FuzzTarget *fuzz_target(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(name, targets[i].name)) return &targets[i];
    fprintf(stderr, "There is no fuzz target '%s'. tests/fuzz/targets.c lists them.\n", name);
    exit(EXIT_FAILURE);
}
