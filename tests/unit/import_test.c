// Damages a small ONNX model in every place. Whatever comes of it must be a refusal or a well-formed function.
#include "support.h"

#include "import/import.h"
#include "ir/verifier.h"

#include <stdlib.h>
#include <string.h>

// ---- Writing protobuf. Field numbers are those of onnx.proto.

static void put_varint(Buffer *message, uint64_t number) {
    for (; number >= 0x80; number >>= 7) buffer_append_byte(message, (uint8_t)(number | 0x80));
    buffer_append_byte(message, (uint8_t)number);
}

static void put_integer(Buffer *message, unsigned field, int64_t number) {
    put_varint(message, field << 3);
    put_varint(message, (uint64_t)number);
}

static void put_bytes(Buffer *message, unsigned field, const void *bytes, size_t size) {
    put_varint(message, field << 3 | 2);
    put_varint(message, size);
    buffer_append(message, bytes, size);
}

static void put_string(Buffer *message, unsigned field, const char *text) {
    put_bytes(message, field, text, strlen(text));
}
static void put_message(Buffer *message, unsigned field, Buffer part) {
    put_bytes(message, field, part.bytes, part.size);
}

static Buffer wrap(unsigned field, Buffer part) {
    Buffer message = {.arena = part.arena};
    put_message(&message, field, part);
    return message;
}

#define INTEGERS(...) ((List){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}})

static void put_integers(Buffer *message, unsigned field, List list) {
    for (size_t i = 0; i < list.count; i++) put_integer(message, field, list.items[i]);
}

// Each letter of `inputs` and `outputs` is a name, and a space leaves one out. `attribute` may be null.
static void put_node(Buffer *graph, const char *type, const char *inputs, const char *outputs, const char *attribute,
                     List list) {
    Buffer node = {.arena = graph->arena}, setting = node;
    for (; *inputs; inputs++) put_bytes(&node, 1, inputs, *inputs != ' ');
    for (; *outputs; outputs++) put_bytes(&node, 2, outputs, 1);
    put_string(&node, 4, type);
    if (attribute) {
        put_string(&setting, 1, attribute);
        put_integers(&setting, 8, list);
        put_integer(&setting, 20, 7);
        put_message(&node, 5, setting);
    }
    put_message(graph, 1, node);
}

// Of int64 elements, or of `raw` floats if that is not null.
static void put_weight(Buffer *graph, const char *name, List sizes, List elements, const char *raw) {
    Buffer tensor = {.arena = graph->arena};
    put_integers(&tensor, 1, sizes);
    put_integer(&tensor, 2, raw ? 1 : 7);
    put_integers(&tensor, 7, elements);
    put_string(&tensor, 8, name);
    if (raw) put_string(&tensor, 9, raw);
    put_message(graph, 5, tensor);
}

static void put_port(Buffer *graph, unsigned field, const char *name, List sizes) {
    Buffer port = {.arena = graph->arena}, type = port, shape = port;
    for (size_t i = 0; i < sizes.count; i++) {
        Buffer dimension = {.arena = graph->arena};
        put_integer(&dimension, 1, sizes.items[i]);
        put_message(&shape, 1, dimension);
    }
    put_integer(&type, 1, 1);
    put_message(&type, 2, shape);
    put_string(&port, 1, name);
    put_message(&port, 2, wrap(1, type));
    put_message(graph, field, port);
}

static Buffer model_of(Buffer graph) {
    Buffer model = {.arena = graph.arena}, opset = model;
    put_integer(&model, 1, 8);
    put_message(&model, 7, graph);
    put_integer(&opset, 2, 19);
    put_message(&model, 8, opset);
    return model;
}

static Buffer small_model(Arena *arena) {
    const List none = {0};
    Buffer graph = {.arena = arena};
    put_node(&graph, "Pad", "xp", "a", NULL, none);
    put_node(&graph, "Conv", "awv", "b", "strides", INTEGERS(1, 2));
    put_node(&graph, "BatchNormalization", "bvvvv", "c", NULL, none);
    put_node(&graph, "Resize", "c  s", "d", "axes", INTEGERS(2, 3));
    put_node(&graph, "MaxPool", "d", "ei", "kernel_shape", INTEGERS(2, 2));
    put_node(&graph, "AveragePool", "e", "f", "kernel_shape", INTEGERS(2, 1));
    put_node(&graph, "Slice", "frs", "g", "axes", INTEGERS(3, 2));
    put_node(&graph, "Transpose", "g", "h", "perm", INTEGERS(0, 2, 3, 1));
    put_node(&graph, "Reshape", "hr", "j", NULL, none);
    put_node(&graph, "MatMul", "jv", "k", NULL, none);
    put_node(&graph, "Softmax", "k", "y", NULL, none);
    put_weight(&graph, "p", INTEGERS(8), INTEGERS(0, 0, 1, 1, 0, 0, 1, 1), NULL);
    put_weight(&graph, "w", INTEGERS(2, 1, 1, 1), none, "AAA?BBB?");
    put_weight(&graph, "v", INTEGERS(2), none, "CCC?DDD?");
    put_weight(&graph, "s", INTEGERS(2), INTEGERS(12, 5), NULL);
    put_weight(&graph, "r", INTEGERS(2), INTEGERS(-1, 2), NULL);
    put_port(&graph, 11, "x", INTEGERS(1, 1, 4, 4));
    put_port(&graph, 12, "y", none);
    put_port(&graph, 12, "i", none);
    return model_of(graph);
}

// ---- Importing

typedef struct Attempt {
    Session *session;
    Source source;
} Attempt;

static void import_and_verify(void *context) {
    const Attempt *attempt = context;
    Module *module = module_create(attempt->session);
    import_model(module, &attempt->source, &(Cut){0}, &(ImportRequest){0});
    verify_function(module->functions.items[0]);
}

// Null if the model is taken, and otherwise the refusal. The copy ends where the model does, for the sanitizers.
static const char *refusal_of(Arena *arena, const uint8_t *bytes, size_t size) {
    uint8_t *copy = memcpy(malloc(size + !size), bytes, size);
    Attempt attempt = {session_create(), {"small.onnx", copy, size}};
    const char *message = NULL;
    if (!session_attempt(attempt.session, import_and_verify, &attempt)) {
        message = arena_format(arena, "%s", attempt.session->message);
        if (attempt.session->failure != FAILURE_REFUSED || strstr(message, "small.onnx: ") != message)
            fail_msg("%s", message);
    }
    session_destroy(attempt.session);
    free(copy);
    return message;
}

static void the_whole_model_is_taken(Module *module) {
    Buffer model = small_model(module->arena);
    const char *refusal = refusal_of(module->arena, model.bytes, model.size);
    if (refusal) fail_msg("%s", refusal);
}

static void every_truncation_is_named(Module *module) {
    Buffer model = small_model(module->arena);
    for (size_t size = 1; size < model.size; size++) {
        const char *refusal = refusal_of(module->arena, model.bytes, size);
        assert_true(refusal && strstr(refusal, "truncated"));
    }
}

static void every_corruption_is_survived(Module *module) {
    Buffer model = small_model(module->arena);
    size_t refused = 0;
    for (size_t i = 0; i < model.size; i++) {
        uint8_t original = model.bytes[i];
        for (int change = 0; change < 10; change++) {
            model.bytes[i] = change < 8 ? (uint8_t)(original ^ 1 << change) : change == 8 ? 0 : 0xff;
            refused += refusal_of(module->arena, model.bytes, model.size) != NULL;
        }
        model.bytes[i] = original;
    }
    assert_true(refused > 5 * model.size);
}

static void nesting_is_bounded(Module *module) {
    Buffer graph = {.arena = module->arena};
    put_string(&graph, 2, "innermost");
    for (int depth = 0; depth < 200; depth++) graph = wrap(1, wrap(5, wrap(6, graph)));
    Buffer model = model_of(graph);
    const char *refusal = refusal_of(module->arena, model.bytes, model.size);
    assert_true(refusal && strstr(refusal, "nest more than 100 deep"));
}

static void weights_stay_in_the_file(Module *module) {
    Buffer graph = {.arena = module->arena};
    put_weight(&graph, "w", INTEGERS(2), (List){0}, "AAA?BBB?");
    put_port(&graph, 12, "w", (List){0});
    Buffer model = model_of(graph);
    import_model(module, &(Source){"small.onnx", model.bytes, .size = model.size}, &(Cut){0}, &(ImportRequest){0});
    const Value *weight = operand(module->functions.items[0]->first->last, 0);
    assert_true(value_is(weight, OP_LITERAL));
    assert_true((uintptr_t)weight->attributes[0].data->bytes - (uintptr_t)model.bytes < model.size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(the_whole_model_is_taken),     MODULE_TEST(every_truncation_is_named),
        MODULE_TEST(every_corruption_is_survived), MODULE_TEST(nesting_is_bounded),
        MODULE_TEST(weights_stay_in_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
