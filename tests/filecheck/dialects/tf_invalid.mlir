// RUN: VERIFY

// CHECK: the result must be 1x6x6x4, not 1x8x8x4
func.func @f(%x: tensor<1x8x8x2xf32>, %w: tensor<3x3x2x4xf32>) {
  %0 = tf.Conv2D %x, %w : (tensor<1x8x8x2xf32>, tensor<3x3x2x4xf32>) -> tensor<1x8x8x4xf32>
  func.return
}

// -----
// CHECK: weights of 3x3x2x4 don't fit an input of 3 channels
func.func @f(%x: tensor<1x8x8x3xf32>, %w: tensor<3x3x2x4xf32>) {
  %0 = tf.Conv2D %x, %w : (tensor<1x8x8x3xf32>, tensor<3x3x2x4xf32>) -> tensor<1x6x6x4xf32>
  func.return
}

// -----
// CHECK: the padding must be narrower than the window
func.func @f(%x: tensor<1x8x8x2xf32>) {
  %0 = tf.MaxPool %x ksize [2, 2] padding [2, 0, 0, 0] : (tensor<1x8x8x2xf32>) -> tensor<1x9x7x2xf32>
  func.return
}

// -----
// CHECK: 2 and 3 don't broadcast
func.func @f(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  %0 = tf.AddV2 %x, %y : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// -----
// CHECK: must be a constant of i32 or i64
func.func @f(%x: tensor<6xf32>, %shape: tensor<2xi32>) {
  %0 = tf.Reshape %x, %shape : (tensor<6xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  func.return
}

// -----
// CHECK: a quantised result must have scale 1/256
!t = tensor<3x!quant.uniform<i8:f32, 0.5>>
func.func @f(%x: !t) {
  %0 = tf.Softmax %x : (!t) -> !t
  func.return
}

// -----
// CHECK: axis 2 is outside a tensor of 2 axes
func.func @f(%x: tensor<2x3xf32>) {
  %axes = tf.Const dense<2> : tensor<i64>
  %0 = tf.Mean %x, %axes : (tensor<2x3xf32>, tensor<i64>) -> tensor<2xf32>
  func.return
}

// -----
// CHECK: expected boolean elements, not f32
func.func @f(%x: tensor<2xf32>) {
  %axes = tf.Const dense<0> : tensor<i32>
  %0 = tf.All %x, %axes : (tensor<2xf32>, tensor<i32>) -> tensor<f32>
  func.return
}

// -----
// CHECK: only a float op takes any activation, and a quantised one a clamp
!t = tensor<3x!quant.uniform<i8:f32, 0.5>>
func.func @f(%x: !t) {
  %0 = tf.Mul %x, %x then tanh : (!t, !t) -> !t
  func.return
}
