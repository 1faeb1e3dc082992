// RUN: %ingot opt %s | FileCheck %s

// The counter gives the number of rounds, the gather scans, the list is stacked, and `%w` is not carried.
// CHECK: [[TRIPS:%[0-9]+]]: i64[] = const 5
// CHECK: (f32[2], f32[5,2]) = loop [body = {{.*}}, carried = 1, scanned = 1, stops = 0] [[TRIPS]], %w, %x, %w
// CHECK-NOT: gather
// CHECK-NOT: scatter
func.func @main(%x: tensor<5x2xf32>, %w: tensor<2xf32>) -> tensor<5x2xf32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %five = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %rows = "tf.TensorListReserve"(%any, %five) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %last:3 = "tf.WhileRegion"(%zero, %w, %rows) ({
  ^bb0(%i: tensor<i32>, %h: tensor<2xf32>, %list: tensor<!tf_type.variant<tensor<*xf32>>>):
    %more = "tf.Less"(%i, %five) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %h: tensor<2xf32>, %list: tensor<!tf_type.variant<tensor<*xf32>>>):
    %row = "tf.GatherV2"(%x, %i, %zero) : (tensor<5x2xf32>, tensor<i32>, tensor<i32>) -> tensor<2xf32>
    %sum = "tf.AddN"(%row, %h, %w) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %more = "tf.TensorListSetItem"(%list, %i, %sum) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<i32>, tensor<2xf32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
    %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%next, %sum, %more) : (tensor<i32>, tensor<2xf32>, tensor<!tf_type.variant<tensor<*xf32>>>) -> ()
  }) : (tensor<i32>, tensor<2xf32>, tensor<!tf_type.variant<tensor<*xf32>>>) -> (tensor<i32>, tensor<2xf32>, tensor<!tf_type.variant<tensor<*xf32>>>)
  %y = "tf.TensorListStack"(%last#2, %any) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<i32>) -> tensor<5x2xf32>
  return %y : tensor<5x2xf32>
}
