// A GraphDef as `convert_graph_def` prints it: placeholders are the inputs, sinks the outputs, and a frame is a loop.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:       @main(%x: f32[]) -> ("root:0": f32[])
// CHECK:       = loop [body = [[BODY:@[a-z.0-9]+]], carried = 1
// CHECK:       = sqrt
// CHECK:       function [[BODY]](
// CHECK:       [[SQUARE:%[0-9]+]]: f32[] = mul
// CHECK-NEXT:  bool[] = lt [[SQUARE]]

func.func @main() {
  tf_executor.graph {
    %next, %token, %c0 = tf_executor.NextIteration.Source : tensor<*xf32> {T = f32}
    %x, %c1 = tf_executor.island wraps "tf.Placeholder"() : () -> tensor<f32> loc("x")
    %ten, %c2 = tf_executor.island wraps "tf.Const"() {value = dense<10.0> : tensor<f32>} : () -> tensor<f32>
    %first, %c3 = tf_executor.Enter %x frame "while" : (tensor<f32>) -> (tensor<*xf32>, !tf_executor.control) {T = f32}
    %limit, %c4 = tf_executor.Enter %ten frame "while" parallel_iterations 1 constant : tensor<f32>
    %y, %index, %c5 = tf_executor.Merge %first, %next : tensor<*xf32> {N = 2 : i64}
    %less, %c6 = tf_executor.island wraps "tf.Less"(%y, %limit) : (tensor<*xf32>, tensor<f32>) -> tensor<*xi1>
    %more, %c7 = tf_executor.LoopCond %less : (tensor<*xi1>) -> (tensor<i1>, !tf_executor.control)
    %done, %again, %c8 = tf_executor.Switch %y, %more : tensor<*xf32>
    %square, %c9 = tf_executor.island wraps "tf.Mul"(%again, %again) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    tf_executor.NextIteration.Sink[%token] %square, %c9 : tensor<*xf32>
    %last, %c10 = tf_executor.Exit %done : tensor<*xf32>
    %root, %c11 = tf_executor.island wraps "tf.Sqrt"(%last) : (tensor<*xf32>) -> tensor<*xf32> loc("root")
    tf_executor.fetch
  }
  return
}
