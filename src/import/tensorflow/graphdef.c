#include "import/tensorflow/graphdef.h"

#include "import/format.h"
#include "import/tensorflow/operators.h"
#include "import/tensorflow/raise.h"
#include "import/wording.h"
#include "ir/scalar.h"

#include <string.h>

enum { META_GRAPH_GRAPH = 2, GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4, VERSIONS_PRODUCER = 1 };
enum { NODE_NAME = 1, NODE_OP = 2, NODE_INPUT = 3, NODE_ATTRIBUTE = 5, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { VALUE_LIST = 1, VALUE_TEXT, VALUE_INTEGER, VALUE_REAL, VALUE_BOOL, VALUE_TYPE, VALUE_SHAPE, VALUE_TENSOR };
enum { VALUE_PLACEHOLDER = 9, VALUE_FUNCTION = 10, LIST_FUNCTION = 9, REFERENCE_NAME = 1, REFERENCE_ATTRIBUTE = 2 };
enum { LIBRARY_FUNCTION = 1, FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, FUNCTION_RESULT = 4, FUNCTION_EFFECT = 6 };
enum { SIGNATURE_NAME = 1, SIGNATURE_INPUT = 2, SIGNATURE_OUTPUT = 3, SIGNATURE_ATTRIBUTE = 4, DECLARED_DEFAULT = 3 };
enum { ARGUMENT_NAME = 1, ARGUMENT_TYPE = 3, ARGUMENT_TYPE_NAME, ARGUMENT_COUNT_NAME, ARGUMENT_TYPES_NAME };

enum {
    LAST_PRODUCER_WITHOUT_SCALARS = 21, // up to it, a placeholder's empty shape is an unknown one
    MAX_INSTANCES = 4096,               // of functions that take attributes, which may call themselves
    MAX_OUTPUT = 1 << 24,
};

struct GraphDef {
    Session *session;
    Table nodes, definitions; // by name
    int64_t producer;
    size_t instances;
};

// A function of the library, or one of its instances for certain attributes.
typedef struct Definition {
    TfFunction function;
    GraphDef *graphdef;
    Message message, signature;
    bool takes_attributes;
    bool is_indexed;
    Table outputs, values; // by name: positions, and the defaults of attributes as messages
    Table bound;           // the attributes of an instance
} Definition;

// Reads the nodes of one graph or function.
typedef struct Reader {
    GraphDef *graphdef;
    Session *session;
    const Definition *definition; // null for the main graph
    TfGraph *graph;
    Table *nodes, *parameters;
    Message message;
    uint64_t node_field;
    const TfNode *node; // the one being read, if its name is known
} Reader;

static _Noreturn void refuse(Session *session, const char *before, Data name, const char *after) {
    session_fail(session, "%s '%s'%s\nThe graph is damaged: download or export the model again.", before,
                 printable(session, arena_string(&session->arena, (const char *)name.bytes, name.size)), after);
}

static Data data_of(const char *text) { return (Data){(const uint8_t *)text, strlen(text)}; }
static void *look_up(const Table *table, Data name) { return map_get(table, name.bytes, name.size); }

static const char *keep_name(Session *session, Data name) {
    if (memchr(name.bytes, 0, name.size)) refuse(session, "a zero byte follows", name, " in a name");
    return arena_string(&session->arena, (const char *)name.bytes, name.size);
}

static Data bytes_field(Message message, uint64_t field) {
    Message contents = protobuf_field(message, field);
    return (Data){contents.next, (size_t)(contents.end - contents.next)};
}

static int64_t integer_field(Message message, uint64_t field) {
    while (protobuf_next(&message))
        if (message.field == field) return protobuf_integer(&message);
    return 0;
}

// ---- Attributes

static void read_attributes(const Reader *reader, Message message, uint64_t field, TfNode *node);

static void index_signature(Definition *definition) {
    if (definition->is_indexed) return;
    Arena *arena = &definition->graphdef->session->arena;
    definition->is_indexed = true;
    definition->outputs.arena = definition->values.arena = definition->bound.arena = arena;
    size_t position = 0;
    for (Message field = definition->signature; protobuf_next(&field);) {
        if (field.field != SIGNATURE_OUTPUT && field.field != SIGNATURE_ATTRIBUTE) continue;
        Message declared = protobuf_message(&field);
        Data name = bytes_field(declared, ARGUMENT_NAME);
        if (field.field == SIGNATURE_OUTPUT) {
            map_set(&definition->outputs, name.bytes, name.size, arena_copy(arena, &position, 1, sizeof position));
            position++;
            continue;
        }
        Message value = protobuf_field(declared, DECLARED_DEFAULT);
        if (value.next != value.end)
            map_set(&definition->values, name.bytes, name.size, arena_copy(arena, &value, 1, sizeof value));
    }
}

static TfFunction *instantiate(const Reader *reader, Definition *definition, Message message, uint64_t field) {
    index_signature(definition);
    if (!definition->takes_attributes) return &definition->function;
    if (++reader->graphdef->instances > MAX_INSTANCES)
        refuse(reader->session, "the function", data_of(definition->function.name), " has too many instances");
    Definition *instance = arena_copy(&reader->session->arena, definition, 1, sizeof *definition);
    instance->function = (TfFunction){definition->function.name, NULL, definition->function.read, instance};
    TfNode given = {0};
    read_attributes(reader, message, field, &given);
    for (size_t i = 0; i < given.attributes.count; i++) {
        TfAttribute *attribute = &given.attributes.items[i];
        map_set(&instance->bound, attribute->name, strlen(attribute->name), attribute);
    }
    return &instance->function;
}

// A function that the library lacks matters only if it is called.
static TfGraph *refuse_missing(const TfFunction *function) {
    const GraphDef *graphdef = function->context;
    refuse(graphdef->session, "the library has no function", data_of(function->name), "");
}

static TfFunction *read_reference(const Reader *reader, Message reference) {
    Data name = bytes_field(reference, REFERENCE_NAME);
    Definition *definition = look_up(&reader->graphdef->definitions, name);
    if (definition) return instantiate(reader, definition, reference, REFERENCE_ATTRIBUTE);
    TfFunction missing = {keep_name(reader->session, name), NULL, refuse_missing, reader->graphdef};
    return arena_copy(&reader->session->arena, &missing, 1, sizeof missing);
}

static TfAttribute number_value(uint64_t field, uint64_t bits) {
    if (field == VALUE_REAL)
        return (TfAttribute){.kind = TF_KIND_REAL, .real = scalar_f32((Scalar){ELEMENT_F32, bits})};
    if (field == VALUE_TYPE) return (TfAttribute){.kind = TF_KIND_TYPE, .type = graphdef_type((int64_t)bits)};
    return (TfAttribute){.kind = TF_KIND_INTEGER, .integer = field == VALUE_BOOL ? bits != 0 : (int64_t)bits};
}

static TfAttribute bytes_value(const Reader *reader, const Message *value) {
    Message contents = protobuf_message(value);
    switch (value->field) {
    case VALUE_TEXT: return (TfAttribute){.kind = TF_KIND_TEXT, .text = value->contents};
    case VALUE_SHAPE: return (TfAttribute){.kind = TF_KIND_SHAPE, .shape = graphdef_shape(contents)};
    case VALUE_TENSOR: return (TfAttribute){.kind = TF_KIND_TENSOR, .tensor = graphdef_tensor(contents)};
    default: return (TfAttribute){.kind = TF_KIND_FUNCTION, .function = read_reference(reader, contents)};
    }
}

static bool holds_number(uint64_t field) { return field >= VALUE_INTEGER && field <= VALUE_TYPE; }

static Repeated numbers_of(Message message, uint64_t field) {
    return protobuf_repeated(message, field, field == VALUE_REAL ? WIRE_FIXED32 : WIRE_VARINT);
}

// All of a list's items are of one kind.
static TfAttribute read_list(const Reader *reader, Message list) {
    Arena *arena = &reader->session->arena;
    ARRAY(TfAttribute) items = {0};
    Message item = list;
    uint64_t field = protobuf_next(&item) ? item.field : 0, bits;
    if (holds_number(field)) {
        for (Repeated numbers = numbers_of(list, field); protobuf_next_number(&numbers, &bits);)
            ARRAY_PUSH(arena, &items, number_value(field, bits));
    } else if (field >= VALUE_TEXT && field <= LIST_FUNCTION) {
        while (protobuf_next(&list))
            if (list.field == field) ARRAY_PUSH(arena, &items, bytes_value(reader, &list));
    }
    return (TfAttribute){.kind = TF_KIND_LIST, .list = {items.items, items.count}};
}

static TfAttribute read_value(const Reader *reader, Message value);

// What the caller gave for an attribute of the function, or else its default.
static TfAttribute bound_value(const Reader *reader, Data name) {
    const Definition *definition = reader->definition;
    if (!definition) refuse(reader->session, "only a function can have the parameter", name, "");
    const TfAttribute *bound = look_up(&definition->bound, name);
    if (bound) return *bound;
    const Message *value = look_up(&definition->values, name);
    if (!value) refuse(reader->session, "the caller gives no attribute", name, "");
    return read_value(&(Reader){reader->graphdef, .session = reader->session}, *value);
}

// One that holds nothing is an empty list.
static TfAttribute read_value(const Reader *reader, Message value) {
    for (Message field = value; protobuf_next(&field);) {
        uint64_t bits;
        Repeated numbers = numbers_of(value, field.field);
        if (holds_number(field.field) && protobuf_next_number(&numbers, &bits)) return number_value(field.field, bits);
        if (field.field == VALUE_LIST) return read_list(reader, protobuf_message(&field));
        if (field.field == VALUE_PLACEHOLDER) return bound_value(reader, protobuf_bytes(&field));
        if (holds_number(field.field)) break;
        if (field.field <= VALUE_FUNCTION) return bytes_value(reader, &field);
    }
    return (TfAttribute){.kind = TF_KIND_LIST};
}

static void read_attributes(const Reader *reader, Message message, uint64_t field, TfNode *node) {
    while (protobuf_next(&message)) {
        if (message.field != field) continue;
        Message entry = protobuf_message(&message);
        TfAttribute attribute = read_value(reader, protobuf_field(entry, ENTRY_VALUE));
        attribute.name = keep_name(reader->session, bytes_field(entry, ENTRY_KEY));
        if (attribute.kind == TF_KIND_SHAPE && !attribute.shape.rank &&
            reader->graphdef->producer <= LAST_PRODUCER_WITHOUT_SCALARS && node->op && !strcmp(node->op, "Placeholder"))
            attribute.shape.rank = -1;
        tf_add_attribute(reader->session, node, attribute);
    }
}

// ---- Edges

// Takes `:index` off a name, if it is there.
static bool strip_index(Data *name, size_t *index) {
    size_t start = name->size;
    while (start && name->bytes[start - 1] >= '0' && name->bytes[start - 1] <= '9') start--;
    *index = 0;
    if (!start || start == name->size || name->bytes[start - 1] != ':') return false;
    for (size_t i = start; i < name->size && *index < MAX_OUTPUT; i++) *index = *index * 10 + (name->bytes[i] - '0');
    name->size = start - 1;
    return true;
}

static TfEdge graph_edge(const Table *nodes, Data name) {
    size_t index;
    strip_index(&name, &index);
    return (TfEdge){look_up(nodes, name), index};
}

// Where the outputs of that name start. One that is not known lies past them all, and is refused if it is needed.
static size_t first_output(const Reader *reader, const TfNode *node, Data name) {
    size_t position;
    if (!node->kind) return tf_output_position(node->op, name, &position) ? position : MAX_OUTPUT;
    Definition *callee = look_up(&reader->graphdef->definitions, data_of(node->kind));
    index_signature(callee);
    const size_t *declared = look_up(&callee->outputs, name);
    return declared ? *declared : MAX_OUTPUT;
}

// `parameter` or `node:output:index`.
static TfEdge function_edge(const Reader *reader, Data name) {
    size_t index;
    bool has_index = strip_index(&name, &index);
    const uint8_t *colon = memchr(name.bytes, ':', name.size);
    if (!colon) return (TfEdge){look_up(reader->parameters, name), index};
    size_t length = (size_t)(colon - name.bytes);
    TfNode *node = has_index ? look_up(reader->nodes, (Data){name.bytes, length}) : NULL;
    return (TfEdge){node, node ? index + first_output(reader, node, (Data){colon + 1, name.size - length - 1}) : 0};
}

static TfEdge find_edge(const Reader *reader, Data name) {
    TfEdge edge = reader->definition ? function_edge(reader, name) : graph_edge(reader->nodes, name);
    if (!edge.node) refuse(reader->session, "no node gives the tensor", name, "");
    return edge;
}

static TfNode *find_node(const Reader *reader, Data name) {
    TfNode *node = look_up(reader->nodes, name);
    if (!node && reader->parameters) node = look_up(reader->parameters, name);
    if (!node) refuse(reader->session, "a control edge comes from", name, ", which is no node");
    return node;
}

// ---- Nodes

static TfNode *declare(const Reader *reader, Table *names, Data name, const char *op) {
    if (look_up(names, name)) refuse(reader->session, "two nodes have the name", name, "");
    TfNode *node = tf_add_node(reader->session, reader->graph, keep_name(reader->session, name), op);
    map_set(names, node->name, name.size, node);
    return node;
}

// A node may have a function of the library as its op.
static void declare_node(const Reader *reader, Message message) {
    Data name = bytes_field(message, NODE_NAME), op = bytes_field(message, NODE_OP);
    if (!op.size) refuse(reader->session, "the node", name, " has no op");
    TfNode *node = declare(reader, reader->nodes, name, keep_name(reader->session, op));
    if (!look_up(&reader->graphdef->definitions, op)) return;
    node->kind = node->op;
    node->op = "StatefulPartitionedCall";
}

static void define_node(const Reader *reader, TfNode *node, Message message) {
    Arena *arena = &reader->session->arena;
    for (Message field = message; protobuf_next(&field);) {
        if (field.field != NODE_INPUT) continue;
        Data name = protobuf_bytes(&field);
        if (name.size && *name.bytes == '^')
            ARRAY_PUSH(arena, &node->after, find_node(reader, (Data){name.bytes + 1, name.size - 1}));
        else
            ARRAY_PUSH(arena, &node->inputs, find_edge(reader, name));
    }
    if (node->kind) {
        Definition *callee = look_up(&reader->graphdef->definitions, data_of(node->kind));
        TfFunction *function = instantiate(reader, callee, message, NODE_ATTRIBUTE);
        tf_add_attribute(reader->session, node, (TfAttribute){"f", TF_KIND_FUNCTION, .function = function});
    } else {
        read_attributes(reader, message, NODE_ATTRIBUTE, node);
    }
}

static void declare_and_define(void *context) {
    Reader *reader = context;
    size_t index = reader->graph->nodes.count;
    for (Message field = reader->message; protobuf_next(&field);)
        if (field.field == reader->node_field) declare_node(reader, protobuf_message(&field));
    for (Message field = reader->message; protobuf_next(&field);) {
        if (field.field != reader->node_field) continue;
        TfNode *node = reader->graph->nodes.items[index++];
        reader->node = node;
        define_node(reader, node, protobuf_message(&field));
    }
}

static void read_nodes(Reader *reader) {
    Session *session = reader->session;
    if (session_attempt(session, declare_and_define, reader)) return;
    if (!reader->node) session_fail_again(session);
    fail_again_at(session, arena_format(&session->arena, "node '%s'", printable(session, reader->node->name)));
}

// ---- Functions

static Data argument_name(const Reader *reader, Message argument) {
    Data name = bytes_field(argument, ARGUMENT_NAME);
    if (bytes_field(argument, ARGUMENT_COUNT_NAME).size || bytes_field(argument, ARGUMENT_TYPES_NAME).size)
        session_fail(reader->session,
                     "the function '%s' has a list of tensors as one argument\nInline it, by freezing the graph.",
                     printable(reader->session, reader->graph->name));
    return name;
}

static void read_parameter(const Reader *reader, Message argument) {
    TfNode *node = declare(reader, reader->parameters, argument_name(reader, argument), "Placeholder");
    Data type_name = bytes_field(argument, ARGUMENT_TYPE_NAME);
    TfAttribute type = type_name.size ? bound_value(reader, type_name)
                                      : number_value(VALUE_TYPE, (uint64_t)integer_field(argument, ARGUMENT_TYPE));
    type.name = "dtype";
    tf_add_attribute(reader->session, node, type);
    ARRAY_PUSH(&reader->session->arena, &reader->graph->parameters, node);
}

static void read_results(const Reader *reader) {
    Session *session = reader->session;
    Table results = {.arena = &session->scratch};
    for (Message field = reader->message; protobuf_next(&field);) {
        if (field.field != FUNCTION_RESULT && field.field != FUNCTION_EFFECT) continue;
        Message entry = protobuf_message(&field);
        Data key = bytes_field(entry, ENTRY_KEY), value = bytes_field(entry, ENTRY_VALUE);
        if (field.field == FUNCTION_EFFECT)
            ARRAY_PUSH(&session->arena, &reader->graph->effects, find_node(reader, value));
        else
            map_set(&results, key.bytes, key.size, arena_copy(&session->scratch, &value, 1, sizeof value));
    }
    for (Message field = reader->definition->signature; protobuf_next(&field);) {
        if (field.field != SIGNATURE_OUTPUT) continue;
        Data name = argument_name(reader, protobuf_message(&field));
        const Data *value = look_up(&results, name);
        if (!value) refuse(session, "a function does not return its result", name, "");
        ARRAY_PUSH(&session->arena, &reader->graph->results, find_edge(reader, *value));
    }
}

static TfGraph *read_function(const TfFunction *function) {
    const Definition *definition = function->context;
    Session *session = definition->graphdef->session;
    ArenaMark mark = arena_mark(&session->scratch);
    Table nodes = {.arena = &session->scratch}, parameters = nodes;
    Reader reader = {definition->graphdef,
                     session,
                     definition,
                     tf_add_graph(session, function->name),
                     &nodes,
                     &parameters,
                     definition->message,
                     .node_field = FUNCTION_NODE};
    for (Message field = definition->signature; protobuf_next(&field);)
        if (field.field == SIGNATURE_INPUT) read_parameter(&reader, protobuf_message(&field));
    read_nodes(&reader);
    read_results(&reader);
    tf_raise_function(session, reader.graph);
    arena_release(&session->scratch, mark);
    return reader.graph;
}

static void index_library(GraphDef *graphdef, Message library) {
    while (protobuf_next(&library)) {
        if (library.field != LIBRARY_FUNCTION) continue;
        Message message = protobuf_message(&library), signature = protobuf_field(message, FUNCTION_SIGNATURE);
        Data name = bytes_field(signature, SIGNATURE_NAME);
        Definition *definition = NEW(&graphdef->session->arena, Definition);
        *definition = (Definition){{keep_name(graphdef->session, name), NULL, read_function, definition},
                                   graphdef,
                                   message,
                                   signature,
                                   .takes_attributes = bytes_field(signature, SIGNATURE_ATTRIBUTE).size};
        map_set(&graphdef->definitions, name.bytes, name.size, definition);
    }
}

// ---- Graphs

GraphDef *graphdef_read(TfModel *model, Message message) {
    Session *session = model->session;
    GraphDef *graphdef = NEW(&session->arena, GraphDef);
    *graphdef = (GraphDef){session, {.arena = &session->arena}, .definitions = {.arena = &session->arena}};
    for (Message field = message; protobuf_next(&field);) {
        if (field.field == GRAPH_LIBRARY) index_library(graphdef, protobuf_message(&field));
        if (field.field == GRAPH_VERSIONS)
            graphdef->producer = integer_field(protobuf_message(&field), VERSIONS_PRODUCER);
    }
    model->graph = tf_add_graph(session, "main");
    read_nodes(&(Reader){graphdef, session, .graph = model->graph, .nodes = &graphdef->nodes, .message = message,
                         .node_field = GRAPH_NODE});
    return graphdef;
}

void graphdef_read_attributes(Message message, TfNode *node) {
    GraphDef *graphdef = NEW(&message.session->arena, GraphDef);
    graphdef->session = message.session;
    read_attributes(&(Reader){graphdef, .session = message.session}, message, NODE_ATTRIBUTE, node);
}

TfEdge graphdef_edge(const GraphDef *graphdef, const char *name) { return graph_edge(&graphdef->nodes, data_of(name)); }

TfFunction *graphdef_function(const GraphDef *graphdef, const char *name) {
    Definition *definition = look_up(&graphdef->definitions, data_of(name));
    return definition ? &definition->function : NULL;
}

TfModel *graphdef_open(Session *session, const Source *source, const char *signature) {
    if (signature) session_fail(session, "a GraphDef has no signatures\nChoose tensors with --input and --output.");
    bool is_meta = format_is_meta_graph(source);
    TfModel *model = NEW(&session->arena, TfModel);
    *model = (TfModel){session, .format = is_meta ? "TensorFlow MetaGraphDef" : "TensorFlow GraphDef"};
    Message message = graphdef_message(session, source, is_meta ? TF_ROOT_META_GRAPH : TF_ROOT_GRAPH);
    graphdef_read(model, is_meta ? protobuf_field(message, META_GRAPH_GRAPH) : message);
    if (!model->graph->nodes.count) session_fail(session, "the graph has no nodes\nExport the model again.");
    return model;
}
