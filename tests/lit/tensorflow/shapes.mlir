// Shapes pass through unranked types, and EnsureShape checks one or gives an input its own.
// RUN: %ingot opt %s --shape x=2x3 | FileCheck %s
// RUN: not %ingot opt %s --shape x=4x3 2>&1 | FileCheck %s --check-prefix WRONG
// RUN: %ingot opt %s --signature unranked | FileCheck %s --check-prefix UNRANKED

// CHECK: -> (output0: f32[2,3], output1: i64[2])
// CHECK: f32[2,3] = neg %x
// CHECK: i64[2] = literal (2, 3)

// WRONG: (EnsureShape): its input has the shape [4, 3], but must have [2, -1]

// UNRANKED: @main(%x: f32[2,3]) -> (output0: f32[2,3])

func.func @main(%x: tensor<?x3xf32>) -> (tensor<*xf32>, tensor<?xi64>) {
  %0 = "tf.Cast"(%x) : (tensor<?x3xf32>) -> tensor<*xf32>
  %1 = "tf.EnsureShape"(%0) {shape = #tf_type.shape<2x?>} : (tensor<*xf32>) -> tensor<2x?xf32>
  %2 = func.call @negate(%1) : (tensor<2x?xf32>) -> tensor<*xf32>
  %3 = "tf.Shape"(%2) : (tensor<*xf32>) -> tensor<?xi64>
  return %2, %3 : tensor<*xf32>, tensor<?xi64>
}

func.func private @negate(%x: tensor<2x?xf32>) -> tensor<*xf32> {
  %0 = "tf.Neg"(%x) : (tensor<2x?xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

func.func private @unranked(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.EnsureShape"(%x) {shape = #tf_type.shape<2x3>} : (tensor<*xf32>) -> tensor<2x3xf32>
  %1 = "tf.Neg"(%0) : (tensor<2x3xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
