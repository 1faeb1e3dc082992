// Each way to write a tensor.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      i8[2,2] = literal (1, -2, 3, 4)
// CHECK-NEXT: f32[2] = literal (1.0, 2.0)
// CHECK-NEXT: i16[3] = const 7
// CHECK-NEXT: f32[2] = literal (inf, -0.0015)
// CHECK-NEXT: bool[2] = literal (true, false)
// CHECK-NEXT: bool[9] = literal (true, false, true, false, false, false, false, false, true)
// CHECK-NEXT: f16[2] = literal (1.0, inf)
// CHECK-NEXT: f32[0] = const
// CHECK-NEXT: f32[2] = literal (2.0, 4.0)
// CHECK-NEXT: i8[2] = literal (1, -2)
// CHECK-NEXT: u8[2] = literal (255, 3)

func.func @main() -> (tensor<2x2xi8>, tensor<2xf32>, tensor<3xi16>, tensor<2xf32>, tensor<2xi1>, tensor<9xi1>, tensor<2xf16>, tensor<0xf32>,
    tensor<2xf32>, tensor<2x!tf_type.qint8>, tensor<2x!quant.uniform<u8:f32, 0.5:3>>) {
  %0 = arith.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi8>
  %1 = arith.constant dense<"0x0000803F00000040"> : tensor<2xf32>
  %2 = arith.constant dense<"0x0700"> : tensor<3xi16>
  %3 = arith.constant dense<[0x7F800000, -1.5e-3]> : tensor<2xf32>
  %4 = arith.constant dense<[true, false]> : tensor<2xi1>
  %5 = arith.constant dense<"0x0501"> : tensor<9xi1>
  %6 = arith.constant dense<[1.0, 0x7C00]> : tensor<2xf16>
  %7 = arith.constant dense<> : tensor<0xf32>
  %complex = "tf.Const"() {value = dense<[(1.0,2.0), (3.0,4.0)]> : tensor<2xcomplex<f32>>} : () -> tensor<2xcomplex<f32>>
  %8 = "tf.Imag"(%complex) : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
  %9 = "tf.Const"() {value = #tf_type<tensor_proto : "0x746674656E736F722464747970653A2044545F51494E54382074656E736F725F7368617065207B2064696D207B2073697A653A2032207D207D2074656E736F725F636F6E74656E743A20225C3030315C33373622"> : tensor<2x!tf_type.qint8>} : () -> tensor<2x!tf_type.qint8>
  %10 = "tf.Const"() {value = dense<[255, 3]> : tensor<2xui8>} : () -> tensor<2x!quant.uniform<u8:f32, 0.5:3>>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10 : tensor<2x2xi8>, tensor<2xf32>, tensor<3xi16>, tensor<2xf32>, tensor<2xi1>, tensor<9xi1>, tensor<2xf16>, tensor<0xf32>,
    tensor<2xf32>, tensor<2x!tf_type.qint8>, tensor<2x!quant.uniform<u8:f32, 0.5:3>>
}
