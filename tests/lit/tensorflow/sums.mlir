// AddN is a balanced tree.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      %0: f32[2] = add %a, %b
// CHECK-NEXT: %1: f32[2] = add %0, %c
// CHECK-NEXT: %2: f32[2] = add %d, %e
// CHECK-NEXT: %3: f32[2] = add %1, %2
// CHECK-NEXT: return %3

func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>, %e: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.AddN"(%a, %b, %c, %d, %e) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
