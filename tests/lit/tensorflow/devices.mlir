// Devices and clusters mean nothing here.
// RUN: %ingot opt %s --passes dead-tensors | FileCheck %s

// CHECK:      %0: f32[2] = neg %x
// CHECK-NEXT: %1: f32[2] = sqrt %0
// CHECK-NEXT: return %1

module attributes {tf.devices = {"/job:worker/replica:0/task:0/device:TPU:0"}} {
  func.func @main(%x: tensor<2xf32> {tf.device = "/device:CPU:0"}) -> tensor<2xf32> {
    %0 = "tf_device.cluster"() ({
      %2 = "tf_device.launch"() <{device = "/device:GPU:0"}> ({
        %3 = "tf.Neg"(%x) {_xla_compile_device_type = "TPU", _replication_info = "cluster"} : (tensor<2xf32>) -> tensor<2xf32>
        tf_device.return %3 : tensor<2xf32>
      }) : () -> tensor<2xf32>
      tf_device.return %2 : tensor<2xf32>
    }) {num_cores_per_replica = 1 : i64, topology = ""} : () -> tensor<2xf32>
    %1 = "tf_device.cluster_func"(%0) {func = @root} : (tensor<2xf32>) -> tensor<2xf32>
    return %1 : tensor<2xf32>
  }
  func.func private @root(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = "tf.Sqrt"(%x) {_class = ["loc:@x"], device = "/device:GPU:1"} : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
