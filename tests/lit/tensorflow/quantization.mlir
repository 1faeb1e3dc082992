// Fake quantization has its range nudged when compiling, and is one kernel. So is a chain that rescales, clamps and rounds.
// RUN: %ingot opt %s --until fuse | FileCheck %s --implicit-check-not "# group"
// RUN: %ingot opt %s --signature chain --until fuse | FileCheck %s --check-prefix CHAIN --implicit-check-not "# group"

// CHECK: const 6.5
// CHECK: const -1.0
// CHECK: const 2.0
// CHECK: # group (8): min max {{.*}} floor mul

// CHAIN: # group (8): mul max min round convert

func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "tf.FakeQuantWithMinMaxArgs"(%x) {min = -1.0 : f32, max = 6.5 : f32, num_bits = 4 : i64} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

func.func private @chain(%x: tensor<8xf32>) -> tensor<8xi8> {
  %scale = arith.constant dense<100.0> : tensor<f32>
  %low = arith.constant dense<-128.0> : tensor<f32>
  %high = arith.constant dense<127.0> : tensor<f32>
  %0 = "tf.Mul"(%x, %scale) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %1 = "tf.Maximum"(%0, %low) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %2 = "tf.Minimum"(%1, %high) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %3 = "tf.Round"(%2) : (tensor<8xf32>) -> tensor<8xf32>
  %4 = "tf.Cast"(%3) : (tensor<8xf32>) -> tensor<8xi8>
  return %4 : tensor<8xi8>
}
