// ONNX's element types, and the TensorProto and SparseTensorProto messages that hold weights.
#ifndef INGOT_IMPORT_ONNX_TENSOR_H
#define INGOT_IMPORT_ONNX_TENSOR_H

#include "import/protobuf.h"
#include "ir/builder.h"

// Of a TensorProto.DataType. The second is false for a type that Ingot lacks.
const char *onnx_type_name(int64_t type);
bool onnx_type_element(int64_t type, Element *element);

const char *onnx_tensor_name(Message tensor);
// What its elements take in the file.
size_t onnx_tensor_bytes(Message tensor);
// The TensorProto that carries a sparse tensor's name and its elements other than zero.
Message onnx_sparse_values(Message sparse);

// A literal, which points into the file wherever that holds the elements densely.
Value *onnx_build_tensor(Builder *builder, Message tensor);
Value *onnx_build_sparse_tensor(Builder *builder, Message sparse);
// A literal of `type` from a repeated field.
Value *onnx_build_numbers(Builder *builder, const Type *type, Repeated numbers);

#endif
