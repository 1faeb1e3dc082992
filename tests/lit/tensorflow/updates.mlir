// Updates of resources are plain arithmetic. A resource argument is an input, and its last value an output.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s
// RUN: %ingot opt %s --passes dead-tensors --signature momentum | FileCheck %s --check-prefix MOMENTUM
// RUN: %ingot opt %s --passes dead-tensors --signature nesterov | FileCheck %s --check-prefix NESTEROV
// RUN: %ingot opt %s --passes dead-tensors --signature adam | FileCheck %s --check-prefix ADAM

// CHECK:      @main(%w: f32[2], %rate: f32[], %gradient: f32[2]) -> (w_updated: f32[2])
// CHECK-NEXT: %0: f32[2] = broadcast [()] %rate
// CHECK-NEXT: %1: f32[2] = mul %gradient, %0
// CHECK-NEXT: %2: f32[2] = sub %w, %1
// CHECK-NEXT: return %2

// MOMENTUM:      %1: f32[2] = mul %v, %0
// MOMENTUM-NEXT: %2: f32[2] = add %gradient, %1
// MOMENTUM-NEXT: %3: f32[2] = broadcast [()] %rate
// MOMENTUM-NEXT: %4: f32[2] = mul %2, %3
// MOMENTUM-NEXT: %5: f32[2] = sub %w, %4
// MOMENTUM-NEXT: return %5, %2

// NESTEROV:      %2: f32[2] = add %gradient, %1
// NESTEROV-NEXT: %3: f32[2] = broadcast [()] %decay
// NESTEROV-NEXT: %4: f32[2] = mul %2, %3
// NESTEROV-NEXT: %5: f32[2] = add %gradient, %4
// NESTEROV:      %8: f32[2] = sub %w, %7
// NESTEROV-NEXT: return %8, %2

// ADAM:      [[M:%[0-9]+]]: f32[2] = add %m,
// ADAM:      [[V:%[0-9]+]]: f32[2] = add %v,
// ADAM:      f32[2] = sqrt [[V]]
// ADAM:      f32[2] = mul [[M]],
// ADAM:      [[W:%[0-9]+]]: f32[2] = sub %w,
// ADAM-NEXT: return [[W]], [[M]], [[V]]

!variable = tensor<!tf_type.resource<tensor<2xf32>>>

func.func @main(%w: !variable, %rate: tensor<f32>, %gradient: tensor<2xf32>) {
  "tf.ResourceApplyGradientDescent"(%w, %rate, %gradient) : (!variable, tensor<f32>, tensor<2xf32>) -> ()
  return
}

func.func private @momentum(%w: !variable, %v: !variable, %rate: tensor<f32>, %gradient: tensor<2xf32>, %decay: tensor<f32>) {
  "tf.ResourceApplyMomentum"(%w, %v, %rate, %gradient, %decay) : (!variable, !variable, tensor<f32>, tensor<2xf32>, tensor<f32>) -> ()
  return
}

func.func private @nesterov(%w: !variable, %v: !variable, %rate: tensor<f32>, %gradient: tensor<2xf32>, %decay: tensor<f32>) {
  "tf.ResourceApplyMomentum"(%w, %v, %rate, %gradient, %decay) {use_nesterov = true}
      : (!variable, !variable, tensor<f32>, tensor<2xf32>, tensor<f32>) -> ()
  return
}

func.func private @adam(%w: !variable, %m: !variable, %v: !variable, %s: tensor<f32>, %gradient: tensor<2xf32>) {
  "tf.ResourceApplyAdam"(%w, %m, %v, %s, %s, %s, %s, %s, %s, %gradient)
      : (!variable, !variable, !variable, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<2xf32>) -> ()
  return
}
