// The fields of TensorFlow's messages that Ingot reads, by the names that they have in text.
#include "import/format.h"
#include "import/protobuf_text.h"
#include "import/tensorflow/graphdef.h"

#include <string.h>

// A type that is newer than this list is unknown, which matters only if the model computes with it.
static int64_t type_number(const char *name) {
    static const char *const names[] = {"INVALID",    "FLOAT",  "DOUBLE",    "INT32",   "UINT8",   "INT16",
                                        "INT8",       "STRING", "COMPLEX64", "INT64",   "BOOL",    "QINT8",
                                        "QUINT8",     "QINT32", "BFLOAT16",  "QINT16",  "QUINT16", "UINT16",
                                        "COMPLEX128", "HALF",   "RESOURCE",  "VARIANT", "UINT32",  "UINT64"};
    if (strncmp(name, "DT_", 3) != 0) return -1;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if (!strncmp(name + 3, names[i], length) && (!name[3 + length] || !strcmp(name + 3 + length, "_REF")))
            return (int64_t)i;
    }
    return TF_UNKNOWN;
}

#define SCALAR(field_name, field_number, type)                                                                         \
    { .name = (field_name), .number = (field_number), .kind = FIELD_##type }
#define TYPE(name, number)                                                                                             \
    { name, number, FIELD_ENUM, .enum_number = type_number }
#define MESSAGE(name, number, message)                                                                                 \
    { name, number, FIELD_MESSAGE, .fields = (message) }
#define FIELDS(...)                                                                                                    \
    {                                                                                                                  \
        __VA_ARGS__, { 0 }                                                                                             \
    }
#define NESTED(name, number, ...) MESSAGE(name, number, ((const TextField[])FIELDS(__VA_ARGS__)))
#define MAP(name, number, value) NESTED(name, number, SCALAR("key", 1, BYTES), value)

static const TextField shape[] = FIELDS(NESTED("dim", 2, SCALAR("size", 1, INTEGER)), SCALAR("unknown_rank", 3, BOOL));

static const TextField tensor[] =
    FIELDS(TYPE("dtype", 1), MESSAGE("tensor_shape", 2, shape), SCALAR("tensor_content", 4, BYTES),
           SCALAR("float_val", 5, FLOAT), SCALAR("double_val", 6, DOUBLE), SCALAR("int_val", 7, INTEGER),
           SCALAR("string_val", 8, BYTES), SCALAR("scomplex_val", 9, FLOAT), SCALAR("int64_val", 10, INTEGER),
           SCALAR("bool_val", 11, BOOL), SCALAR("dcomplex_val", 12, DOUBLE), SCALAR("half_val", 13, INTEGER),
           SCALAR("uint32_val", 16, INTEGER), SCALAR("uint64_val", 17, INTEGER));

static const TextField function_name[3];

#define VALUES                                                                                                         \
    SCALAR("s", 2, BYTES), SCALAR("i", 3, INTEGER), SCALAR("f", 4, FLOAT), SCALAR("b", 5, BOOL), TYPE("type", 6),      \
        MESSAGE("shape", 7, shape), MESSAGE("tensor", 8, tensor)

static const TextField attribute[] = FIELDS(VALUES, NESTED("list", 1, VALUES, MESSAGE("func", 9, function_name)),
                                            SCALAR("placeholder", 9, BYTES), MESSAGE("func", 10, function_name));

static const TextField function_name[3] =
    FIELDS(SCALAR("name", 1, BYTES), MAP("attr", 2, MESSAGE("value", 2, attribute)));

static const TextField node[] = FIELDS(SCALAR("name", 1, BYTES), SCALAR("op", 2, BYTES), SCALAR("input", 3, BYTES),
                                       MAP("attr", 5, MESSAGE("value", 2, attribute)));

static const TextField argument[] = FIELDS(SCALAR("name", 1, BYTES), TYPE("type", 3), SCALAR("type_attr", 4, BYTES),
                                           SCALAR("number_attr", 5, BYTES), SCALAR("type_list_attr", 6, BYTES));

static const TextField signature[] =
    FIELDS(SCALAR("name", 1, BYTES), MESSAGE("input_arg", 2, argument), MESSAGE("output_arg", 3, argument),
           NESTED("attr", 4, SCALAR("name", 1, BYTES), MESSAGE("default_value", 3, attribute)));

static const TextField function[] =
    FIELDS(MESSAGE("signature", 1, signature), MESSAGE("node_def", 3, node), MAP("ret", 4, SCALAR("value", 2, BYTES)),
           MAP("control_ret", 6, SCALAR("value", 2, BYTES)));

static const TextField graph[] =
    FIELDS(MESSAGE("node", 1, node), NESTED("library", 2, MESSAGE("function", 1, function)),
           NESTED("versions", 4, SCALAR("producer", 1, INTEGER)));

static const TextField tensor_info[] =
    FIELDS(SCALAR("name", 1, BYTES), TYPE("dtype", 2), MESSAGE("tensor_shape", 3, shape));

static const TextField collection[] =
    FIELDS(NESTED("node_list", 1, SCALAR("value", 1, BYTES)), NESTED("bytes_list", 2, SCALAR("value", 1, BYTES)));

static const TextField signature_def[] =
    FIELDS(MAP("inputs", 1, MESSAGE("value", 2, tensor_info)), MAP("outputs", 2, MESSAGE("value", 2, tensor_info)),
           SCALAR("method_name", 3, BYTES));

static const TextField object[] =
    FIELDS(NESTED("children", 1, SCALAR("node_id", 1, INTEGER), SCALAR("local_name", 2, BYTES)),
           NESTED("variable", 7, TYPE("dtype", 1), MESSAGE("shape", 2, shape), SCALAR("name", 6, BYTES)));

static const TextField meta_graph[] =
    FIELDS(NESTED("meta_info_def", 1, SCALAR("tags", 4, BYTES), SCALAR("tensorflow_version", 5, BYTES)),
           MESSAGE("graph_def", 2, graph),
           NESTED("saver_def", 3, SCALAR("filename_tensor_name", 1, BYTES), SCALAR("restore_op_name", 3, BYTES)),
           MAP("collection_def", 4, MESSAGE("value", 2, collection)),
           MAP("signature_def", 5, MESSAGE("value", 2, signature_def)),
           NESTED("object_graph_def", 7, MESSAGE("nodes", 1, object)));

static const TextField saved_model[] =
    FIELDS(SCALAR("saved_model_schema_version", 1, INTEGER), MESSAGE("meta_graphs", 2, meta_graph));

Message graphdef_message(Session *session, const Source *source, TfRoot root) {
    static const TextField *const roots[] = {[TF_ROOT_GRAPH] = graph,
                                             [TF_ROOT_META_GRAPH] = meta_graph,
                                             [TF_ROOT_SAVED_MODEL] = saved_model,
                                             [TF_ROOT_TENSOR] = tensor};
    if (format_is_text(source)) return protobuf_open(session, protobuf_from_text(session, source, roots[root]));
    return protobuf_open(session, arena_copy(&session->arena, source, 1, sizeof *source));
}
