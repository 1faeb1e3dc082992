// RUN: %ingot opt %s | FileCheck %s

// The rows of all rounds meet the weights before the loop. Only the state's product stays in it.
// CHECK: f32[5,3] = matmul
// CHECK: = loop
// CHECK: function @loop
// CHECK: f32[1,3] = matmul
// CHECK-NOT: matmul
func.func @main(%x: tensor<5x1x2xf32>, %first: tensor<1x3xf32>, %u: tensor<3x3xf32>) -> tensor<1x3xf32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %five = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %last:2 = "tf.WhileRegion"(%zero, %first) ({
  ^bb0(%i: tensor<i32>, %h: tensor<1x3xf32>):
    %more = "tf.Less"(%i, %five) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %h: tensor<1x3xf32>):
    %w = "tf.Const"() {value = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
    %row = "tf.GatherV2"(%x, %i, %zero) : (tensor<5x1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %input = "tf.MatMul"(%row, %w) : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
    %state = "tf.MatMul"(%h, %u) : (tensor<1x3xf32>, tensor<3x3xf32>) -> tensor<1x3xf32>
    %sum = "tf.AddV2"(%input, %state) : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
    %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%next, %sum) : (tensor<i32>, tensor<1x3xf32>) -> ()
  }) : (tensor<i32>, tensor<1x3xf32>) -> (tensor<i32>, tensor<1x3xf32>)
  return %last#1 : tensor<1x3xf32>
}
