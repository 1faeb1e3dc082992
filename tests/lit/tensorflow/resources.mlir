// Handles pass through Identity, While, If and a call, and leave no trace. The variable that is written is state, which
// the loop carries. The one that is only read is a constant.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:     @main(%n: i32[], %total: f32[2]) -> (output0: f32[2], total: f32[2])
// CHECK:     = loop [body = {{.*}}, carried = 2, {{.*}} %n, %total
// CHECK-DAG: f32[2] = literal (3.0, 4.0)
// CHECK-DAG: (f32[2]) = if
// CHECK-DAG: f32[2] = add {{.*}} (AssignAddVariableOp)
// CHECK-DAG: f32[2] = add {{.*}} (AssignAddVariableOp)

"tf_saved_model.global_tensor"() {is_mutable, sym_name = "total", type = tensor<2xf32>, value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> ()
"tf_saved_model.global_tensor"() {is_mutable, sym_name = "step", type = tensor<2xf32>, value = dense<[3.0, 4.0]> : tensor<2xf32>} : () -> ()

func.func @main(%n: tensor<i32>, %total: tensor<!tf_type.resource<tensor<2xf32>>> {tf_saved_model.bound_input = @total},
                %step: tensor<!tf_type.resource<tensor<2xf32>>> {tf_saved_model.bound_input = @step}) -> tensor<2xf32> {
  %0 = "tf.Identity"(%total) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<!tf_type.resource<tensor<2xf32>>>
  %1:3 = "tf.While"(%n, %0, %step) {cond = @more, body = @body, is_stateless = false}
      : (tensor<i32>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>)
      -> (tensor<i32>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>)
  %2 = "tf.ReadVariableOp"(%1#1) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

func.func private @more(%n: tensor<i32>, %total: tensor<!tf_type.resource<tensor<2xf32>>>, %step: tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<i1> {
  %0 = "tf.ToBool"(%n) : (tensor<i32>) -> tensor<i1>
  return %0 : tensor<i1>
}

func.func private @body(%n: tensor<i32>, %total: tensor<!tf_type.resource<tensor<2xf32>>>, %step: tensor<!tf_type.resource<tensor<2xf32>>>)
    -> (tensor<i32>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>) {
  %one = arith.constant dense<1> : tensor<i32>
  %0 = "tf.Sub"(%n, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %1 = "tf.ReadVariableOp"(%step) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
  %2 = "tf.If"(%0, %total, %1) {then_branch = @add, else_branch = @call, is_stateless = false}
      : (tensor<i32>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>>
  return %0, %2, %step : tensor<i32>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>
}

func.func private @add(%total: tensor<!tf_type.resource<tensor<2xf32>>>, %x: tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>> {
  "tf.AssignAddVariableOp"(%total, %x) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
  return %total : tensor<!tf_type.resource<tensor<2xf32>>>
}

func.func private @call(%total: tensor<!tf_type.resource<tensor<2xf32>>>, %x: tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>> {
  %0 = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.StatefulPartitionedCall"(%total, %0) {f = @add} : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>>
  return %1 : tensor<!tf_type.resource<tensor<2xf32>>>
}
