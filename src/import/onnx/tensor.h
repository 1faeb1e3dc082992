// ONNX's element types, and the TensorProto and SparseTensorProto messages that hold weights.
#ifndef INGOT_IMPORT_ONNX_TENSOR_H
#define INGOT_IMPORT_ONNX_TENSOR_H

#include "import/protobuf.h"
#include "ir/builder.h"

// Of a TensorProto.DataType. The second is false for a type that Ingot lacks.
const char *onnx_type_name(int64_t type);
bool onnx_type_element(int64_t type, Element *element);
// The width of a type, or 0 if Ingot lacks it. This also takes the types of 4 and 2 bits, which are held in 8.
int onnx_type_bits(int64_t type, Element *element);
// The width that a tensor's elements have in the model.
int onnx_bits_of(const Value *x);
// The known value of a tensor of 4 or 2 bits, and any other as it is.
Value *onnx_unpacked(Value *x);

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
