// Every operation in its generic form. The only public function is the entry.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      @main(%x: f32[2]) -> (output0: f32[2])
// CHECK-NEXT: %0: f32[2] = neg %x
// CHECK-NEXT: %1: f32[2] = sqrt %0
// CHECK-NEXT: return %1

"builtin.module"() ({
  "func.func"() <{arg_attrs = [{tf._user_specified_name = "x"}], function_type = (tensor<2xf32>) -> tensor<2xf32>, sym_name = "only"}> ({
  ^bb0(%arg0: tensor<2xf32>):
    %0 = "tf_executor.graph"() ({
      %1:2 = "tf_executor.island"() ({
        %3 = "tf.Neg"(%arg0) {sizes = array<i64: 1, 2>} : (tensor<2xf32>) -> tensor<2xf32>
        "tf_executor.yield"(%3) : (tensor<2xf32>) -> ()
      }) : () -> (tensor<2xf32>, !tf_executor.control)
      %2, %control = tf_executor.island(%1#1) wraps "tf.Sqrt"(%1#0) : (tensor<2xf32>) -> tensor<2xf32>
      "tf_executor.fetch"(%2, %control) : (tensor<2xf32>, !tf_executor.control) -> ()
    }) : () -> tensor<2xf32>
    "func.return"(%0) : (tensor<2xf32>) -> ()
  }) : () -> ()
}) : () -> ()
