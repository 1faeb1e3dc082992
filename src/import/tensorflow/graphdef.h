// Reads TensorFlow's GraphDef, and the messages that it shares with a SavedModel.
#ifndef INGOT_IMPORT_TENSORFLOW_GRAPHDEF_H
#define INGOT_IMPORT_TENSORFLOW_GRAPHDEF_H

#include "import/protobuf.h"
#include "import/tensorflow/graph.h"

// A file that holds a GraphDef, or a MetaGraphDef around one, in either encoding. It refuses any signature.
TfModel *graphdef_open(Session *session, const Source *source, const char *signature);

typedef enum TfRoot { TF_ROOT_GRAPH, TF_ROOT_META_GRAPH, TF_ROOT_SAVED_MODEL, TF_ROOT_TENSOR } TfRoot;

// The file's message in the wire format. Text is encoded first, into the session's arena.
Message graphdef_message(Session *session, const Source *source, TfRoot root);

typedef struct GraphDef GraphDef;

// Sets the graph of a model that has its session. The message's source must last as long as the model.
GraphDef *graphdef_read(TfModel *model, Message message);
// `node` or `node:index`. The edge has no node if the graph has none of that name.
TfEdge graphdef_edge(const GraphDef *graphdef, const char *name);
// Null if the library has none of that name.
TfFunction *graphdef_function(const GraphDef *graphdef, const char *name);

// Gives a node the attributes of a NodeDef that stands alone.
void graphdef_read_attributes(Message message, TfNode *node);

// A DataType, a TensorShapeProto and a TensorProto.
TfType graphdef_type(int64_t number);
TfShape graphdef_shape(Message message);
const TfTensor *graphdef_tensor(Message message);

#endif
