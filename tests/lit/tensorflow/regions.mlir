// Regions become functions, which are given the values that they use from around them.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK: = loop [body = [[BODY:@[a-z.0-9]+]], carried = 2, {{.*}} %x, %x, %n
// CHECK: = if [{{.*}} (Case)
// CHECK: function [[BODY]](
// CHECK: = if [if_true = [[THEN:@[a-z.0-9]+]], {{.*}} (If)
// CHECK: function [[THEN]](
// CHECK-NEXT: f32[2] = mul %0, %1

func.func @main(%x: tensor<2xf32>, %n: tensor<i32>) -> tensor<2xf32> {
  %one = arith.constant dense<1> : tensor<i32>
  %0:2 = "tf.WhileRegion"(%one, %x) <{is_stateless = true}> ({
  ^bb0(%i: tensor<i32>, %y: tensor<2xf32>):
    %2 = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%2, %i, %y) : (tensor<i1>, tensor<i32>, tensor<2xf32>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %y: tensor<2xf32>):
    %2 = "tf.Greater"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %3 = "tf.IfRegion"(%2) <{is_stateless = true}> ({
      %4 = "tf.Mul"(%y, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      "tf.Yield"(%4) : (tensor<2xf32>) -> ()
    }, {
      "tf.Yield"(%y) : (tensor<2xf32>) -> ()
    }) : (tensor<i1>) -> tensor<2xf32>
    %4 = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%4, %3) : (tensor<i32>, tensor<2xf32>) -> ()
  }) : (tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<2xf32>)
  %1 = "tf.CaseRegion"(%n) <{is_stateless = true}> ({
    "tf.Yield"(%x) : (tensor<2xf32>) -> ()
  }, {
    %2 = "tf.Neg"(%0#1) : (tensor<2xf32>) -> tensor<2xf32>
    "tf.Yield"(%2) : (tensor<2xf32>) -> ()
  }) : (tensor<i32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
