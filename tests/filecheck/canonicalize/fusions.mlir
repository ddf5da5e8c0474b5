// RUN: CANONICALIZE

// RULE: extreme-to-clamp

// CHECK-LABEL: @to_relu6(
// CHECK-NEXT: tf.Relu6 {{.*}}
// CHECK-NEXT: func.return
func.func @to_relu6(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Const dense<0.0> : tensor<f32>
  %1 = tf.Maximum %x, %0 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %2 = tf.Const dense<6.0> : tensor<f32>
  %3 = tf.Minimum %2, %1 : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %3 : tensor<4xf32>
}

// CHECK-LABEL: @not_a_vector(
// CHECK-NEXT: tf.Maximum {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_vector(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<[0.0, 1.0]> : tensor<2xf32>
  %1 = tf.Maximum %x, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %1 : tensor<2xf32>
}

// RULE: name-clamp

// CHECK-LABEL: @relu(
// CHECK-NEXT: tf.Relu {{.*}}
// CHECK-NEXT: func.return
func.func @relu(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.ClipByValue %x between 0.0 and inf : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// CHECK-LABEL: @not_other_limits(
// CHECK-NEXT: tf.ClipByValue {{.*}}
// CHECK-NEXT: func.return
func.func @not_other_limits(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.ClipByValue %x between 0.0 and 5.0 : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// RULE: merge-clamps

// CHECK-LABEL: @disjoint(
// CHECK-NEXT: tf.ClipByValue {{.*}}between -1.0 and -1.0
// CHECK-NEXT: func.return
func.func @disjoint(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Relu6 %x : (tensor<4xf32>) -> tensor<4xf32>
  %1 = tf.ClipByValue %0 between -2.0 and -1.0 : (tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// CHECK-LABEL: @not_a_curve(
// CHECK-NEXT: tf.Tanh {{.*}}
// CHECK-NEXT: tf.Relu {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_curve(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  %1 = tf.Relu %0 : (tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// CHECK-LABEL: @not_if_one_rescales(
// CHECK-NEXT: tf.Relu {{.*}}
// CHECK-NEXT: tf.Relu6 {{.*}}
// CHECK-NEXT: func.return
func.func @not_if_one_rescales(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.25>> {
  %0 = tf.Relu %x : (tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.25>>
  %1 = tf.Relu6 %0 : (tensor<4x!quant.uniform<i8:f32, 0.25>>) -> tensor<4x!quant.uniform<i8:f32, 0.25>>
  func.return %1 : tensor<4x!quant.uniform<i8:f32, 0.25>>
}

// RULE: fuse-activation

// CHECK-LABEL: @any_into_a_float_layer(
// CHECK-NEXT: tf.FullyConnected {{.*}}then leaky_relu(0.25)
// CHECK-NEXT: func.return
func.func @any_into_a_float_layer(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.LeakyRelu %1 alpha 0.25 : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: @a_clamp_into_a_pool(
// CHECK-NEXT: tf.AvgPool {{.*}}then relu
// CHECK-NEXT: func.return
func.func @a_clamp_into_a_pool(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.AvgPool %x ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %1 = tf.Relu %0 : (tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %1 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @no_curve_into_a_quantised_layer(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.Tanh {{.*}}
// CHECK-NEXT: func.return
func.func @no_curve_into_a_quantised_layer(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>> {
  %0 = tf.Const dense<[[[[15, -15], [-35, -35]]]]> : tensor<1x1x2x2xi8> -> tensor<1x1x2x2x!quant.uniform<i8:f32, 0.01>>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>, tensor<1x1x2x2x!quant.uniform<i8:f32, 0.01>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  %2 = tf.Tanh %1 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  func.return %2 : tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @no_curve_on_top_of_a_clamp(
// CHECK-NEXT: tf.FullyConnected {{.*}}then relu
// CHECK-NEXT: tf.Tanh {{.*}}
// CHECK-NEXT: func.return
func.func @no_curve_on_top_of_a_clamp(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Relu %1 : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %3 = tf.Tanh %2 : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %3 : tensor<1x2xf32>
}

// RULE: fuse-pool

// CHECK-LABEL: @activation_then_pool(
// CHECK-NEXT: tf.Conv2D {{.*}}then relu pool avg [2, 2] [1, 1] [0, 0, 0, 0] :
// CHECK-NEXT: func.return
func.func @activation_then_pool(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.Relu %1 : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %3 = tf.AvgPool %2 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %3 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @pool_then_activation(
// CHECK-NEXT: tf.Conv2D {{.*}}pool avg [2, 2] [1, 1] [0, 0, 0, 0] finally relu
// CHECK-NEXT: func.return
func.func @pool_then_activation(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.AvgPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = tf.Relu %2 : (tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %3 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @not_a_result(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.MaxPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_result(%x: tensor<1x4x4x2xf32>) -> (tensor<1x4x4x2xf32>, tensor<1x3x3x2xf32>) {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %1, %2 : tensor<1x4x4x2xf32>, tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @not_two(
// CHECK-NEXT: tf.Conv2D {{.*}}pool max
// CHECK-NEXT: tf.AvgPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_two(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = tf.AvgPool %2 ksize [2, 2] : (tensor<1x3x3x2xf32>) -> tensor<1x2x2x2xf32>
  func.return %3 : tensor<1x2x2x2xf32>
}

// RULE: activate-before-max-pool

// CHECK-LABEL: @swaps(
// CHECK-NEXT: tf.Conv2D {{.*}}then sigmoid pool max
// CHECK-NEXT: func.return
func.func @swaps(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = tf.Sigmoid %2 : (tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %3 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @not_one_that_decreases(
// CHECK-NEXT: tf.Conv2D {{.*}}finally hard_swish(0.25, 2.0)
// CHECK-NEXT: func.return
func.func @not_one_that_decreases(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = tf.HardSwish %2 slope 0.25 offset 2.0 : (tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  func.return %3 : tensor<1x3x3x2xf32>
}
