// The session initializer runs when compiling, and not in each call.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      @main(%x: f32[2], %v: f32[2]) -> (y: f32[2], v: f32[2])
// CHECK-NEXT: %0: f32[2] = add %v, %x
// CHECK-NEXT: return %0, %0

module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() <{initializers = [@start]}> : () -> ()
  func.func @start() attributes {tf_saved_model.initializer_type = "init_op"} {
    %cst = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<2xf32>>>
    "tf.AssignVariableOp"(%0, %cst) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
    return
  }
  func.func @serve(%arg0: tensor<2xf32> {tf_saved_model.index_path = ["x"]}) -> (tensor<2xf32> {tf_saved_model.index_path = ["y"]}) {
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<2xf32>>>
    "tf.AssignAddVariableOp"(%0, %arg0) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
    %1 = "tf.ReadVariableOp"(%0) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
    return %1 : tensor<2xf32>
  }
}
