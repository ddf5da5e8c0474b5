// RUN: xdsl-opt %s -p drop-softmax | filecheck %s

// CHECK-LABEL: @last
// CHECK-NEXT: func.return %x
func.func @last(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Softmax %x : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// CHECK-LABEL: @not_last
// CHECK-NEXT: tf.Softmax
func.func @not_last(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Softmax %x : (tensor<4xf32>) -> tensor<4xf32>
  %1 = tf.Log %0 : (tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}
