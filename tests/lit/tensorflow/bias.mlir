// A constant that is added after a bias joins the bias, where floats may be reassociated.
// RUN: %ingot opt %s --until dead-tensors | FileCheck %s
// RUN: %ingot opt %s --signature convolution --until dead-tensors | FileCheck %s
// RUN: %ingot opt %s --fp strict --until dead-tensors | FileCheck %s --check-prefix STRICT

// CHECK: [[BIAS:%[0-9]+]]: f32[2] = add
// CHECK-NOT: = add
// CHECK: = broadcast {{.*}} [[BIAS]]
// CHECK: = add
// CHECK-NOT: = add

// STRICT-COUNT-2: f32[3,2] = add

func.func @main(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %bias = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %more = "tf.Const"() {value = dense<[[10.0, 20.0]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>
  %0 = "tf.BiasAdd"(%x, %bias) {data_format = "NHWC"} : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %1 = "tf.AddV2"(%0, %more) : (tensor<3x2xf32>, tensor<1x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

func.func private @convolution(%x: tensor<1x3x3x1xf32>) -> tensor<1x3x3x2xf32> {
  %filter = "tf.Const"() {value = dense<[[[[3.0, 4.0]]]]> : tensor<1x1x1x2xf32>} : () -> tensor<1x1x1x2xf32>
  %bias = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %more = "tf.Const"() {value = dense<[[[[10.0, 20.0]]]]> : tensor<1x1x1x2xf32>} : () -> tensor<1x1x1x2xf32>
  %0 = "tf.Conv2D"(%x, %filter) {padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<1x3x3x1xf32>, tensor<1x1x1x2xf32>) -> tensor<1x3x3x2xf32>
  %1 = "tf.BiasAdd"(%0, %bias) : (tensor<1x3x3x2xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  %2 = "tf.AddV2"(%1, %more) : (tensor<1x3x3x2xf32>, tensor<1x1x1x2xf32>) -> tensor<1x3x3x2xf32>
  return %2 : tensor<1x3x3x2xf32>
}
