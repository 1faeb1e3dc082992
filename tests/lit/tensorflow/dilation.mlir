// SpaceToBatchND and BatchToSpaceND around a convolution are its dilation.
// RUN: %ingot opt %s --until dead-tensors | FileCheck %s --implicit-check-not "= conv" --implicit-check-not "[4,6,6,2]"

// CHECK: f32[1,4,8,8] = conv [groups = 1, strides = (1, 1), dilations = (2, 2)

func.func @main(%x: tensor<1x8x8x2xf32>, %filter: tensor<3x3x2x4xf32>) -> tensor<1x8x8x4xf32> {
  %block = arith.constant dense<2> : tensor<2xi32>
  %pads = arith.constant dense<2> : tensor<2x2xi32>
  %crops = arith.constant dense<0> : tensor<2x2xi32>
  %0 = "tf.SpaceToBatchND"(%x, %block, %pads) : (tensor<1x8x8x2xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<4x6x6x2xf32>
  %1 = "tf.Conv2D"(%0, %filter) {padding = "VALID", strides = [1, 1, 1, 1]} : (tensor<4x6x6x2xf32>, tensor<3x3x2x4xf32>) -> tensor<4x4x4x4xf32>
  %2 = "tf.BatchToSpaceND"(%1, %block, %crops) : (tensor<4x4x4x4xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<1x8x8x4xf32>
  return %2 : tensor<1x8x8x4xf32>
}
