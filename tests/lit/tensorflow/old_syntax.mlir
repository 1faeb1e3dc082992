// The syntax of TensorFlow 2's first releases, with aliases and locations. A resource that is only read is an input.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      @main(%x: f32[2], %bias: f32[]) -> (y: f32[])
// CHECK-NEXT: f32[1] = slice [starts = (1), steps = (1)] %x from "halves" (Split)
// CHECK:      [[NEGATED:%[0-9]+]]: f32[] = neg
// CHECK-NEXT: add [[NEGATED]], %bias

!vector = type tensor<2xf32>
#axis = dense<0> : tensor<i32>
module {
  func @helper(%arg0: tensor<f32>) -> tensor<f32> attributes {sym_visibility = "private"} {
    %0 = "tf.Neg"(%arg0) {T = "tfdtype$DT_FLOAT"} : (tensor<f32>) -> tensor<f32>
    "std.return"(%0) : (tensor<f32>) -> ()
  }
  func @serve(%arg0: !vector loc("model.py":1:2), %arg1: tensor<!tf.resource<tensor<f32>>>) -> tensor<f32>
  attributes {tf.entry_function = {inputs = "x, bias", outputs = "y"}} {
    %cst = constant #axis
    %0 = "tf.EnsureShape"(%arg0) {shape = #tf.shape<?>} : (!vector) -> !vector
    %1:2 = "tf.Split"(%cst, %0) : (tensor<i32>, !vector) -> (tensor<1xf32>, tensor<1xf32>) loc(#loc)
    %2 = "tf.Squeeze"(%1#1) {squeeze_dims = []} : (tensor<1xf32>) -> tensor<f32>
    %3 = call @helper(%2) : (tensor<f32>) -> tensor<f32>
    %4 = "tf.ReadVariableOp"(%arg1) : (tensor<!tf.resource<tensor<f32>>>) -> tensor<f32>
    %5 = "tf.AddV2"(%3, %4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %5 : tensor<f32>
  }
}
#loc = loc(callsite(fused["Split:", "halves@serve"] at "model.py":3:4))
