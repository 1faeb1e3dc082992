// Unsigned numbers stay unsigned, so FloorDiv needs no correction.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      %0: u32[2] = literal (4294967295, 1)
// CHECK-NEXT: %1: u32[2] = add %x, %0
// CHECK-NEXT: u32[2] = div %1, %y
// CHECK-NEXT: bool[2] = lt %x, %y
// CHECK-NEXT: u8[2] = convert %x

func.func @main(%x: tensor<2xui32>, %y: tensor<2xui32>) -> (tensor<2xui32>, tensor<2xi1>, tensor<2xui8>) {
  %large = "tf.Const"() {value = dense<[4294967295, 1]> : tensor<2xui32>} : () -> tensor<2xui32>
  %0 = "tf.AddV2"(%x, %large) : (tensor<2xui32>, tensor<2xui32>) -> tensor<2xui32>
  %1 = "tf.FloorDiv"(%0, %y) : (tensor<2xui32>, tensor<2xui32>) -> tensor<2xui32>
  %2 = "tf.Less"(%x, %y) : (tensor<2xui32>, tensor<2xui32>) -> tensor<2xi1>
  %3 = "tf.Cast"(%x) : (tensor<2xui32>) -> tensor<2xui8>
  return %1, %2, %3 : tensor<2xui32>, tensor<2xi1>, tensor<2xui8>
}
