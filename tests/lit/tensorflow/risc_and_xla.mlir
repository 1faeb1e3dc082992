// The dimension numbers are those of NHWC and HWIO.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      %0: f32[1,5,5,2] = mul %x, %x
// CHECK-NEXT: %1: f32[1,5,5,2] = add %0, %x
// CHECK-NEXT: %2: f32[1,2,5,5] = transpose [(0, 3, 1, 2)] %1
// CHECK-NEXT: %3: f32[3,2,2,2] = transpose [(3, 2, 0, 1)] %filter
// CHECK-NEXT: conv [groups = 1, strides = (2, 2), dilations = (1, 2), low = (1, 0), high = (0, 0)] %2, %3
// CHECK-NEXT: f32[1,3,2,3] = transpose [(0, 2, 3, 1)]

func.func @main(%x: tensor<1x5x5x2xf32>, %filter: tensor<2x2x2x3xf32>) -> tensor<1x3x2x3xf32> {
  %strides = arith.constant dense<[2, 2]> : tensor<2xi32>
  %padding = arith.constant dense<[[1, 0], [0, 0]]> : tensor<2x2xi32>
  %ones = arith.constant dense<1> : tensor<2xi32>
  %dilations = arith.constant dense<[1, 2]> : tensor<2xi32>
  %groups = arith.constant dense<1> : tensor<i32>
  %0 = "tf.RiscMul"(%x, %x) : (tensor<1x5x5x2xf32>, tensor<1x5x5x2xf32>) -> tensor<1x5x5x2xf32>
  %1 = "tf.RiscAdd"(%0, %x) : (tensor<1x5x5x2xf32>, tensor<1x5x5x2xf32>) -> tensor<1x5x5x2xf32>
  %2 = "tf.XlaConvV2"(%1, %filter, %strides, %padding, %ones, %dilations, %groups)
      {dimension_numbers = "\18\02 \032\02\00\01@\03P\03Z\02\01\02b\02\01\02", precision_config = ""}
      : (tensor<1x5x5x2xf32>, tensor<2x2x2x3xf32>, tensor<2xi32>, tensor<2x2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<i32>)
      -> tensor<1x3x2x3xf32>
  return %2 : tensor<1x3x2x3xf32>
}
