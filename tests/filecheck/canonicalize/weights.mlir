// RUN: CANONICALIZE

// RULE: expand-batch-norm

// CHECK-LABEL: @into_weights(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @into_weights(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.Const dense<1.75> : tensor<2xf32>
  %3 = tf.Const dense<[0.75, 1.25]> : tensor<2xf32>
  %4 = tf.Const dense<[0.25, 1.75]> : tensor<2xf32>
  %5 = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %6 = tf.FusedBatchNorm %1, %2, %3, %4, %5 epsilon 0.25 : (tensor<1x4x4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  func.return %6 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @not_a_variable_mean(
// CHECK-NEXT: tf.FusedBatchNorm {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_variable_mean(%x: tensor<1x4x4x2xf32>, %y: tensor<2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[0.75, -0.75]> : tensor<2xf32>
  %1 = tf.Const dense<-1.75> : tensor<2xf32>
  %2 = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %3 = tf.FusedBatchNorm %x, %0, %1, %y, %2 epsilon 0.25 : (tensor<1x4x4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  func.return %3 : tensor<1x4x4x2xf32>
}

// RULE: invert-constant

// CHECK-LABEL: @inverts(
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @inverts(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<2.0> : tensor<f32>
  %1 = tf.Sub %x, %0 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = tf.Const dense<4.0> : tensor<f32>
  %3 = tf.Div %1, %2 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  func.return %3 : tensor<2xf32>
}

// CHECK-LABEL: @not_zero(
// CHECK-NEXT: tf.Div {{.*}}
// CHECK-NEXT: func.return
func.func @not_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<[1.0, 0.0]> : tensor<2xf32>
  %1 = tf.Div %x, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %1 : tensor<2xf32>
}

// CHECK-LABEL: @not_before_rounding(
// CHECK-NEXT: tf.Div {{.*}}
// CHECK-NEXT: tf.Floor {{.*}}
// CHECK-NEXT: func.return
func.func @not_before_rounding(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<7.0> : tensor<f32>
  %1 = tf.Div %x, %0 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = tf.Floor %1 : (tensor<2xf32>) -> tensor<2xf32>
  func.return %2 : tensor<2xf32>
}

// RULE: fold-add-into-bias

// CHECK-LABEL: @in_either_order(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @in_either_order(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.Const dense<1.75> : tensor<2xf32>
  %3 = tf.AddV2 %1, %2 : (tensor<1x4x4x2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  %4 = tf.Const dense<1.5> : tensor<f32>
  %5 = tf.AddV2 %4, %3 : (tensor<f32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  func.return %5 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @not_by_row(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_by_row(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x2x2x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<1.75> : tensor<2x1x1xf32>
  %3 = tf.AddV2 %1, %2 : (tensor<1x2x2x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2x2xf32>
  func.return %3 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @not_past_an_activation(
// CHECK-NEXT: tf.FullyConnected {{.*}}then relu
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_past_an_activation(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Relu %1 : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %3 = tf.Const dense<1.75> : tensor<2xf32>
  %4 = tf.AddV2 %2, %3 : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  func.return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: @not_a_layer_with_two_users(
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_layer_with_two_users(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Const dense<1.75> : tensor<2xf32>
  %3 = tf.AddV2 %1, %2 : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  func.return %1, %3 : tensor<1x2xf32>, tensor<1x2xf32>
}

// CHECK-LABEL: @not_quantised(
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_quantised(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>> {
  %0 = tf.Const dense<[[[[15, -15], [-35, -35]]]]> : tensor<1x1x2x2xi8> -> tensor<1x1x2x2x!quant.uniform<i8:f32, 0.01>>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>, tensor<1x1x2x2x!quant.uniform<i8:f32, 0.01>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  %2 = tf.Const dense<35> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.01>>
  %3 = tf.AddV2 %1, %2 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>, tensor<2x!quant.uniform<i8:f32, 0.01>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  func.return %3 : tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
}

// RULE: take-quantized-bias

// CHECK-LABEL: @takes(
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: func.return
func.func @takes(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Const dense<35> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.01>>
  %3 = tf.Dequantize %2 : (tensor<2x!quant.uniform<i8:f32, 0.01>>) -> tensor<2xf32>
  %4 = tf.AddV2 %1, %3 : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  func.return %4 : tensor<1x2xf32>
}

// CHECK-LABEL: @not_by_row_either(
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_by_row_either(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = tf.Const dense<35> : tensor<2x1xi8> -> tensor<2x1x!quant.uniform<i8:f32, 0.01>>
  %3 = tf.Dequantize %2 : (tensor<2x1x!quant.uniform<i8:f32, 0.01>>) -> tensor<2x1xf32>
  %4 = tf.AddV2 %1, %3 : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  func.return %4 : tensor<2x2xf32>
}

// RULE: fold-mul-into-weights

// CHECK-LABEL: @scales_and_negates(
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: func.return
func.func @scales_and_negates(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[[-1.75, -1.75], [1.75, 1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Const dense<[0.75, 1.25]> : tensor<2xf32>
  %3 = tf.Mul %1, %2 : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %4 = tf.Const dense<[0.75, -0.75]> : tensor<2xf32>
  %5 = tf.Sub %4, %3 : (tensor<2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %5 : tensor<1x2xf32>
}

// CHECK-LABEL: @leaves_shared_weights_alone(
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: func.return
func.func @leaves_shared_weights_alone(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %0 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75]]> : tensor<2x2xf32>
  %1 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %2 = tf.Const dense<2.0> : tensor<f32>
  %3 = tf.Mul %1, %2 : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %4 = tf.FullyConnected %x, %0 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %5 = tf.Const dense<3.0> : tensor<f32>
  %6 = tf.Mul %4, %5 : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  func.return %3, %6 : tensor<1x2xf32>, tensor<1x2xf32>
}

// CHECK-LABEL: @not_past_a_pool(
// CHECK-NEXT: tf.Conv2D {{.*}}pool max
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_past_a_pool(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %1 = tf.Conv2D %x, %0 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32>
  %3 = tf.Const dense<-2.0> : tensor<f32>
  %4 = tf.Mul %2, %3 : (tensor<1x3x3x2xf32>, tensor<f32>) -> tensor<1x3x3x2xf32>
  func.return %4 : tensor<1x3x3x2xf32>
}

// RULE: fold-input-mul-into-weights

// CHECK-LABEL: @depthwise(
// CHECK-NEXT: tf.DepthwiseConv2dNative {{.*}}
// CHECK-NEXT: func.return
func.func @depthwise(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x3x4xf32> {
  %0 = tf.Const dense<[0.75, -0.75]> : tensor<2xf32>
  %1 = tf.Mul %x, %0 : (tensor<1x4x4x2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.Const dense<[[[[-1.75, -1.75, 1.75, 1.75]], [[0.75, 1.25, 0.25, 1.75]]]]> : tensor<1x2x1x4xf32>
  %3 = tf.DepthwiseConv2dNative %1, %2 : (tensor<1x4x4x2xf32>, tensor<1x2x1x4xf32>) -> tensor<1x4x3x4xf32>
  func.return %3 : tensor<1x4x3x4xf32>
}

// CHECK-LABEL: @not_by_column(
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @not_by_column(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[[0.75], [-0.75], [-1.75], [-1.75]]> : tensor<4x1xf32>
  %1 = tf.Mul %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x1xf32>) -> tensor<1x4x4x2xf32>
  %2 = tf.Const dense<[[[[1.75, 1.75], [0.75, 1.25]]]]> : tensor<1x1x2x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x4x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x4x2xf32>
  func.return %3 : tensor<1x4x4x2xf32>
}

// RULE: mat-mul-to-fully-connected

// CHECK-LABEL: @with_bias_and_activation(
// CHECK-NEXT: tf.FullyConnected {{.*}}then relu
// CHECK-NEXT: func.return
func.func @with_bias_and_activation(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %0 = tf.Const dense<[[0.75, -0.75, -1.75], [-1.75, 1.75, 1.75]]> : tensor<2x3xf32>
  %1 = tf.MatMul %x, %0 : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  %2 = tf.Const dense<[0.75, 1.25, 0.25]> : tensor<3xf32>
  %3 = tf.AddV2 %1, %2 : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %4 = tf.Relu %3 : (tensor<1x3xf32>) -> tensor<1x3xf32>
  func.return %4 : tensor<1x3xf32>
}

// CHECK-LABEL: @not_variables(
// CHECK-NEXT: tf.MatMul {{.*}}
// CHECK-NEXT: func.return
func.func @not_variables(%x: tensor<1x2xf32>, %y: tensor<2x3xf32>) -> tensor<1x3xf32> {
  %0 = tf.MatMul %x, %y : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
  func.return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: @not_a_batch_of_matrices(
// CHECK-NEXT: tf.MatMul {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_batch_of_matrices(%x: tensor<2x1x2xf32>) -> tensor<2x1x1xf32> {
  %0 = tf.Const dense<[[[0.75], [-0.75]], [[-1.75], [-1.75]]]> : tensor<2x2x1xf32>
  %1 = tf.MatMul %x, %0 : (tensor<2x1x2xf32>, tensor<2x2x1xf32>) -> tensor<2x1x1xf32>
  func.return %1 : tensor<2x1x1xf32>
}
