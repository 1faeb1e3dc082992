// TensorFlow 1 lists the trainable variables by name. TensorFlow 2 marks each in a graph of objects, where names need
// not differ, but a checkpoint's key is a path from the root.
#include "import/tensorflow/trainable.h"

#include <string.h>

enum { META_OBJECTS = 7, OBJECTS_NODE = 1, OBJECT_CHILD = 1, OBJECT_VARIABLE = 7, VARIABLE_TRAINABLE = 3 };
enum { CHILD_ID = 1, CHILD_NAME = 2, COLLECTION_BYTES = 2, BYTES_ITEM = 1, DEFINITION_NAME = 1 };

typedef struct Object {
    Table children; // their numbers, by name
    bool is_frozen;
} Object;

struct Trainables {
    ARRAY(Object) objects;
    Table listed;
};

static void read_child(Object *object, Message child) {
    uint64_t *id = NEW(object->children.arena, uint64_t);
    Data name = {(const uint8_t *)"", 0};
    while (protobuf_next(&child)) {
        if (child.field == CHILD_ID) *id = (uint64_t)protobuf_integer(&child);
        if (child.field == CHILD_NAME) name = protobuf_bytes(&child);
    }
    map_set(&object->children, name.bytes, name.size, id);
}

static Object read_object(Message message) {
    Object object = {.children.arena = &message.session->scratch};
    while (protobuf_next(&message)) {
        if (message.field == OBJECT_CHILD) read_child(&object, protobuf_message(&message));
        if (message.field != OBJECT_VARIABLE) continue;
        object.is_frozen = true;
        for (Message variable = protobuf_message(&message); protobuf_next(&variable);)
            if (variable.field == VARIABLE_TRAINABLE) object.is_frozen = !protobuf_integer(&variable);
    }
    return object;
}

Trainables *trainables_read(Message meta_graph, Message collection) {
    Arena *scratch = &meta_graph.session->scratch;
    Trainables *trainables = NEW(scratch, Trainables);
    trainables->listed.arena = scratch;
    for (Message objects = protobuf_field(meta_graph, META_OBJECTS); protobuf_next(&objects);)
        if (objects.field == OBJECTS_NODE)
            ARRAY_PUSH(scratch, &trainables->objects, read_object(protobuf_message(&objects)));
    for (Message items = protobuf_field(collection, COLLECTION_BYTES); protobuf_next(&items);) {
        if (items.field != BYTES_ITEM) continue;
        for (Message definition = protobuf_message(&items); protobuf_next(&definition);) {
            if (definition.field != DEFINITION_NAME) continue;
            const char *name = protobuf_string(&definition);
            map_set(&trainables->listed, name, strcspn(name, ":"), trainables);
        }
    }
    return trainables;
}

// In a key, `..` stands for a dot and `.S` for a slash.
bool trainables_exclude(const Trainables *trainables, const char *node, const char *key) {
    static const char end[] = ".ATTRIBUTES/";
    if (trainables->listed.count) return !map_get(&trainables->listed, node, strlen(node));
    char *name = NEW_ARRAY(trainables->listed.arena, char, strlen(key) + 1);
    for (uint64_t id = 0; id < trainables->objects.count; key++) {
        const Object *object = &trainables->objects.items[id];
        if (!strncmp(key, end, strlen(end))) return object->is_frozen;
        size_t length = 0;
        for (; *key && *key != '/'; key++) {
            bool is_escape = *key == '.' && key[1];
            key += is_escape;
            name[length++] = (char)(is_escape && *key == 'S' ? '/' : *key);
        }
        const uint64_t *child = *key ? map_get(&object->children, name, length) : NULL;
        if (!child) break;
        id = *child;
    }
    return false;
}
