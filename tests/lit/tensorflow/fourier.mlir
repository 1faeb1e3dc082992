// A short RFFT is a product with the cosines and sines. Complex numbers are pairs of floats.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK: [[WAVES:%[0-9]+]]: f32[4,6] = literal (1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, -1.0, 0.0, -1.0,
// CHECK: f32[1,6] = matmul {{%[0-9]+}}, [[WAVES]]
// CHECK: f32[3,2] = transpose
// CHECK: f32[3] = sqrt {{.*}} (ComplexAbs)

func.func @main(%x: tensor<4xf32>) -> tensor<3xf32> {
  %length = arith.constant dense<4> : tensor<1xi32>
  %0 = "tf.RFFT"(%x, %length) : (tensor<4xf32>, tensor<1xi32>) -> tensor<3xcomplex<f32>>
  %1 = "tf.ComplexAbs"(%0) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
