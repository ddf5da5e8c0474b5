// RUN: CANONICALIZE

// RULE: fold-constants

// CHECK-LABEL: @folds(
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @folds(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = tf.Const dense<3.0> : tensor<f32>
  %2 = tf.Mul %0, %1 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %3 = tf.AddV2 %x, %2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %3 : tensor<2xf32>
}

// CHECK-LABEL: @keeps_a_large_result(
// CHECK-NEXT: tf.Tile {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_a_large_result() -> tensor<80000xf32> {
  %0 = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = tf.Tile %0 times [40000] : (tensor<2xf32>) -> tensor<80000xf32>
  func.return %1 : tensor<80000xf32>
}

// CHECK-LABEL: @keeps_quantised_weights(
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_quantised_weights() -> tensor<2xf32> {
  %0 = tf.Const dense<[15, -15]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.01>>
  %1 = tf.Dequantize %0 : (tensor<2x!quant.uniform<i8:f32, 0.01>>) -> tensor<2xf32>
  func.return %1 : tensor<2xf32>
}

// RULE: drop-no-op

// CHECK-LABEL: @drops_all_kinds(
// CHECK-NEXT: func.return
func.func @drops_all_kinds(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Identity %x : (tensor<4xf32>) -> tensor<4xf32>
  %1 = tf.Const dense<4> : tensor<1xi32>
  %2 = tf.Reshape %0, %1 : (tensor<4xf32>, tensor<1xi32>) -> tensor<4xf32>
  %3 = tf.Const dense<0> : tensor<1x2xi32>
  %4 = tf.Pad %2, %3 : (tensor<4xf32>, tensor<1x2xi32>) -> tensor<4xf32>
  %5 = tf.StridedSlice %4 from [0] to [4] : (tensor<4xf32>) -> tensor<4xf32>
  %6 = tf.Cast %5 : (tensor<4xf32>) -> tensor<4xf32>
  func.return %6 : tensor<4xf32>
}

// CHECK-LABEL: @drops_a_requantisation(
// CHECK-NEXT: func.return
func.func @drops_a_requantisation(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  %0 = tf.Quantize %x : (tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.5>>
  func.return %0 : tensor<4x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @keeps_a_new_scale(
// CHECK-NEXT: tf.Quantize {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_a_new_scale(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.25>> {
  %0 = tf.Quantize %x : (tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.25>>
  func.return %0 : tensor<4x!quant.uniform<i8:f32, 0.25>>
}

// CHECK-LABEL: @keeps_a_reversal(
// CHECK-NEXT: tf.StridedSlice {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_a_reversal(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.StridedSlice %x from [3] to [-1] by [-1] : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// CHECK-LABEL: @keeps_a_square_transpose(
// CHECK-NEXT: tf.Transpose {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_a_square_transpose(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<[1, 0]> : tensor<2xi32>
  %1 = tf.Transpose %x, %0 : (tensor<3x3xf32>, tensor<2xi32>) -> tensor<3x3xf32>
  func.return %1 : tensor<3x3xf32>
}

// CHECK-LABEL: @keeps_casts_that_truncate(
// CHECK-NEXT: tf.Cast {{.*}}
// CHECK-NEXT: tf.Cast {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_casts_that_truncate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Cast %x : (tensor<4xf32>) -> tensor<4xi32>
  %1 = tf.Cast %0 : (tensor<4xi32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// RULE: drop-neutral-arithmetic

// CHECK-LABEL: @drops_and_keeps_the_activation(
// CHECK-NEXT: tf.Relu {{.*}}
// CHECK-NEXT: func.return
func.func @drops_and_keeps_the_activation(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Const dense<0.0> : tensor<f32>
  %1 = tf.AddV2 %x, %0 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %2 = tf.Const dense<1.0> : tensor<f32>
  %3 = tf.Mul %1, %2 then relu : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  func.return %3 : tensor<4xf32>
}

// CHECK-LABEL: @keeps_a_broadcast(
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_a_broadcast(%x: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = tf.Const dense<1.0> : tensor<2x4xf32>
  %1 = tf.Mul %x, %0 : (tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %1 : tensor<2x4xf32>
}

// RULE: drop-round-trip

// CHECK-LABEL: @drops(
// CHECK-NEXT: func.return
func.func @drops(%x: tensor<4x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<4x!quant.uniform<i8:f32, 0.5:3>> {
  %0 = tf.Dequantize %x : (tensor<4x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<4xf32>
  %1 = tf.Quantize %0 : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5:3>>
  func.return %1 : tensor<4x!quant.uniform<i8:f32, 0.5:3>>
}

// CHECK-LABEL: @keeps_another_type(
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: tf.Quantize {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_another_type(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.5:1>> {
  %0 = tf.Dequantize %x : (tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4xf32>
  %1 = tf.Quantize %0 : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5:1>>
  func.return %1 : tensor<4x!quant.uniform<i8:f32, 0.5:1>>
}

// CHECK-LABEL: @keeps_the_rounding(
// CHECK-NEXT: tf.Quantize {{.*}}
// CHECK-NEXT: tf.Dequantize {{.*}}
// CHECK-NEXT: func.return
func.func @keeps_the_rounding(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tf.Quantize %x : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5>>
  %1 = tf.Dequantize %0 : (tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}
