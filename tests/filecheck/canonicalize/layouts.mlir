// RUN: CANONICALIZE

// RULE: compose-transposes

// CHECK-LABEL: @inverses_cancel(
// CHECK-NEXT: func.return
func.func @inverses_cancel(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<[0, 2, 3, 1]> : tensor<4xi32>
  %3 = tf.Transpose %1, %2 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  func.return %3 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @others_compose(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: func.return
func.func @others_compose(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %3 = tf.Transpose %1, %2 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  func.return %3 : tensor<1x2x2x2xf32>
}

// RULE: transpose-to-reshape

// CHECK-LABEL: @moves_ones(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @moves_ones(%x: tensor<1x2x3x1xf32>) -> tensor<1x1x2x3xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x3x1xf32>, tensor<4xi32>) -> tensor<1x1x2x3xf32>
  func.return %1 : tensor<1x1x2x3xf32>
}

// CHECK-LABEL: @moves_more(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: func.return
func.func @moves_more(%x: tensor<1x1x3x2xf32>) -> tensor<1x2x1x3xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x1x3x2xf32>, tensor<4xi32>) -> tensor<1x2x1x3xf32>
  func.return %1 : tensor<1x2x1x3xf32>
}

// RULE: sink-transpose-through-elementwise

// CHECK-LABEL: @sinks(
// CHECK-NEXT: tf.Tanh {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @sinks(%x: tensor<1x4x4x2xf32>, %y: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.Tanh %1 : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %3 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %4 = tf.Transpose %y, %3 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %5 = tf.AddV2 %2, %4 : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %6 = tf.Const dense<[[[0.75]], [[-0.75]]]> : tensor<2x1x1xf32>
  %7 = tf.Mul %5, %6 : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %8 = tf.Const dense<[0, 2, 3, 1]> : tensor<4xi32>
  %9 = tf.Transpose %7, %8 : (tensor<1x2x4x4xf32>, tensor<4xi32>) -> tensor<1x4x4x2xf32>
  func.return %9 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @not_past_a_plain_tensor(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_past_a_plain_tensor(%x: tensor<1x4x4x2xf32>, %y: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.AddV2 %1, %y : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  func.return %2 : tensor<1x2x4x4xf32>
}

// RULE: sink-transpose-through-pad

// CHECK-LABEL: @pad_and_slice(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.StridedSlice {{.*}}from [0, 1, 0, 0]
// CHECK-NEXT: func.return
func.func @pad_and_slice(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %3 = tf.Pad %1, %2 with 1.0 : (tensor<1x2x4x4xf32>, tensor<4x2xi32>) -> tensor<1x4x5x4xf32>
  %4 = tf.StridedSlice %3 from [0, 0, 1, 0] to [1, 4, 3, 4] : (tensor<1x4x5x4xf32>) -> tensor<1x4x2x4xf32>
  %5 = tf.Const dense<[0, 2, 3, 1]> : tensor<4xi32>
  %6 = tf.Transpose %4, %5 : (tensor<1x4x2x4xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  func.return %6 : tensor<1x2x4x4xf32>
}

// RULE: sink-transpose-through-concat

// CHECK-LABEL: @concat(
// CHECK-NEXT: tf.ConcatV2 {{.*}}axis 3
// CHECK-NEXT: func.return
func.func @concat(%x: tensor<1x4x4x2xf32>, %y: tensor<1x4x4x2xf32>) -> tensor<1x4x4x4xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %3 = tf.Transpose %y, %2 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %4 = tf.ConcatV2 %1, %3 axis 1 : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x4x4x4xf32>
  %5 = tf.Const dense<[0, 2, 3, 1]> : tensor<4xi32>
  %6 = tf.Transpose %4, %5 : (tensor<1x4x4x4xf32>, tensor<4xi32>) -> tensor<1x4x4x4xf32>
  func.return %6 : tensor<1x4x4x4xf32>
}

// CHECK-LABEL: @not_unlike_ones(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: tf.ConcatV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_unlike_ones(%x: tensor<1x2x2x2xf32>, %y: tensor<1x2x2x2xf32>) -> tensor<1x4x2x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<[0, 2, 3, 1]> : tensor<4xi32>
  %3 = tf.Transpose %y, %2 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %4 = tf.ConcatV2 %1, %3 axis 1 : (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) -> tensor<1x4x2x2xf32>
  func.return %4 : tensor<1x4x2x2xf32>
}

// RULE: sink-transpose-through-reduction

// CHECK-LABEL: @reduction(
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: func.return
func.func @reduction(%x: tensor<1x4x4x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.Const dense<[2, 3]> : tensor<2xi32>
  %3 = tf.Sum %1, %2 : (tensor<1x2x4x4xf32>, tensor<2xi32>) -> tensor<1x2xf32>
  func.return %3 : tensor<1x2xf32>
}

// CHECK-LABEL: @transposes_what_is_left(
// CHECK-NEXT: tf.Min {{.*}}
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: func.return
func.func @transposes_what_is_left(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x4xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %2 = tf.Const dense<2> : tensor<1xi32>
  %3 = tf.Min %1, %2 : (tensor<1x2x4x4xf32>, tensor<1xi32>) -> tensor<1x2x4xf32>
  func.return %3 : tensor<1x2x4xf32>
}

// RULE: fold-transpose-into-weights

// CHECK-LABEL: @flatten(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: func.return
func.func @flatten(%x: tensor<1x2x2x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<[1, 8]> : tensor<2xi32>
  %3 = tf.Reshape %1, %2 : (tensor<1x2x2x2xf32>, tensor<2xi32>) -> tensor<1x8xf32>
  %4 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75], [1.75, 1.75], [0.75, 1.25], [0.25, 1.75], [1.75, -1.75], [1.75, -1.75], [1.25, -1.25]]> : tensor<8x2xf32>
  %5 = tf.FullyConnected %3, %4 : (tensor<1x8xf32>, tensor<8x2xf32>) -> tensor<1x2xf32>
  func.return %5 : tensor<1x2xf32>
}

// CHECK-LABEL: @not_across_rows(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: tf.FullyConnected {{.*}}
// CHECK-NEXT: func.return
func.func @not_across_rows(%x: tensor<1x2x2x2xf32>) -> tensor<2x2xf32> {
  %0 = tf.Const dense<[0, 3, 1, 2]> : tensor<4xi32>
  %1 = tf.Transpose %x, %0 : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
  %2 = tf.Const dense<[2, 4]> : tensor<2xi32>
  %3 = tf.Reshape %1, %2 : (tensor<1x2x2x2xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %4 = tf.Const dense<[[0.75, -0.75], [-1.75, -1.75], [1.75, 1.75], [0.75, 1.25]]> : tensor<4x2xf32>
  %5 = tf.FullyConnected %3, %4 : (tensor<2x4xf32>, tensor<4x2xf32>) -> tensor<2x2xf32>
  func.return %5 : tensor<2x2xf32>
}

// RULE: move-into-quantized-weights

// CHECK-LABEL: @follows_the_scales(
// CHECK-NEXT: tf.Dequantize {{.*}}i8:f32:2
// CHECK-NEXT: func.return
func.func @follows_the_scales() -> tensor<1x3x2xf32> {
  %0 = tf.Const dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8> -> tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  %1 = tf.Dequantize %0 : (tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x3xf32>
  %2 = tf.Const dense<[1, 0]> : tensor<2xi32>
  %3 = tf.Transpose %1, %2 : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %4 = tf.Const dense<[1, 3, 2]> : tensor<3xi32>
  %5 = tf.Reshape %3, %4 : (tensor<3x2xf32>, tensor<3xi32>) -> tensor<1x3x2xf32>
  func.return %5 : tensor<1x3x2xf32>
}

// CHECK-LABEL: @not_across_the_scales(
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @not_across_the_scales() -> tensor<6xf32> {
  %0 = tf.Const dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8> -> tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  %1 = tf.Dequantize %0 : (tensor<2x3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>) -> tensor<2x3xf32>
  %2 = tf.Const dense<6> : tensor<1xi32>
  %3 = tf.Reshape %1, %2 : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<6xf32>
  func.return %3 : tensor<6xf32>
}

// RULE: sink-reshape-through-elementwise

// CHECK-LABEL: @conv1d(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}then relu
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @conv1d(%x: tensor<1x4x2xf32>) -> tensor<1x4x2xf32> {
  %0 = tf.Const dense<[1, 1, 4, 2]> : tensor<4xi32>
  %1 = tf.Reshape %x, %0 : (tensor<1x4x2xf32>, tensor<4xi32>) -> tensor<1x1x4x2xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x1x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x1x4x2xf32>
  %4 = tf.Const dense<[1, 4, 2]> : tensor<3xi32>
  %5 = tf.Reshape %3, %4 : (tensor<1x1x4x2xf32>, tensor<3xi32>) -> tensor<1x4x2xf32>
  %6 = tf.Const dense<1.75> : tensor<2xf32>
  %7 = tf.AddV2 %5, %6 : (tensor<1x4x2xf32>, tensor<2xf32>) -> tensor<1x4x2xf32>
  %8 = tf.Relu %7 : (tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  func.return %8 : tensor<1x4x2xf32>
}

// CHECK-LABEL: @not_a_constant_that_cannot_follow(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_constant_that_cannot_follow(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = tf.Const dense<[3, 2]> : tensor<2xi32>
  %1 = tf.Reshape %x, %0 : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %2 = tf.Const dense<[0.75, -0.75]> : tensor<2xf32>
  %3 = tf.AddV2 %1, %2 : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  func.return %3 : tensor<3x2xf32>
}
