// A TensorList is a plain tensor with one more axis, also for ZerosLike and AddN.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      [[ZEROS:%[0-9]+]]: f32[3,2] = const 0.0
// CHECK:      [[SET:%[0-9]+]]: f32[3,2] = scatter [copy] [[ZEROS]]
// CHECK-NEXT: [[SUM:%[0-9]+]]: f32[3,2] = add %x, [[SET]]
// CHECK-NEXT: return [[SUM]]

!list = tensor<!tf_type.variant<tensor<2xf32>>>

func.func @main(%x: tensor<3x2xf32>, %y: tensor<2xf32>, %i: tensor<i32>) -> tensor<3x2xf32> {
  %shape = arith.constant dense<2> : tensor<1xi32>
  %0 = "tf.TensorListFromTensor"(%x, %shape) : (tensor<3x2xf32>, tensor<1xi32>) -> !list
  %1 = "tf.ZerosLike"(%0) : (!list) -> !list
  %2 = "tf.TensorListSetItem"(%1, %i, %y) : (!list, tensor<i32>, tensor<2xf32>) -> !list
  %3 = "tf.AddN"(%0, %2) : (!list, !list) -> !list
  %4 = "tf.TensorListStack"(%3, %shape) : (!list, tensor<1xi32>) -> tensor<3x2xf32>
  return %4 : tensor<3x2xf32>
}
