// RUN: CANONICALIZE

// RULE: fold-pad-into-convolution

// CHECK-LABEL: @adds_to_the_padding(
// CHECK-NEXT: tf.Conv2D {{.*}}padding [1, 2, 2, 0]
// CHECK-NEXT: func.return
func.func @adds_to_the_padding(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x5x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]], [[1.75, 1.75], [0.75, 1.25]]], [[[0.25, 1.75], [1.75, -1.75]], [[1.75, -1.75], [1.25, -1.25]]]]> : tensor<2x2x2x2xf32>
  %3 = tf.Conv2D %1, %2 padding [0, 1, 1, 0] : (tensor<1x6x5x2xf32>, tensor<2x2x2x2xf32>) -> tensor<1x6x5x2xf32>
  func.return %3 : tensor<1x6x5x2xf32>
}

// CHECK-LABEL: @quantised(
// CHECK-NEXT: tf.Conv2D {{.*}}padding [1, 1, 1, 0]
// CHECK-NEXT: func.return
func.func @quantised(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-3>>) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-3>>, tensor<4x2xi32>) -> tensor<1x6x5x2x!quant.uniform<i8:f32, 0.5:-3>>
  %2 = tf.Const dense<[[[[15, -15], [-35, -35]], [[35, 35], [15, 25]]], [[[5, 35], [35, -35]], [[35, -35], [25, -25]]]]> : tensor<2x2x2x2xi8> -> tensor<2x2x2x2x!quant.uniform<i8:f32, 0.01>>
  %3 = tf.Conv2D %1, %2 : (tensor<1x6x5x2x!quant.uniform<i8:f32, 0.5:-3>>, tensor<2x2x2x2x!quant.uniform<i8:f32, 0.01>>) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>>
  func.return %3 : tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-3>>
}

// CHECK-LABEL: @not_another_value(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_value(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x5x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 with 1.5 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x6x5x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x6x5x2xf32>
  func.return %3 : tensor<1x6x5x2xf32>
}

// CHECK-LABEL: @not_channels(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @not_channels(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [0, 0], [0, 1]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x4x3xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75], [1.75, 1.75]]]]> : tensor<1x1x3x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x6x4x3xf32>, tensor<1x1x3x2xf32>) -> tensor<1x6x4x2xf32>
  func.return %3 : tensor<1x6x4x2xf32>
}

// CHECK-LABEL: @not_a_mirror(
// CHECK-NEXT: tf.MirrorPad {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_mirror(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [0, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.MirrorPad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x4x2xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x6x4x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x6x4x2xf32>
  func.return %3 : tensor<1x6x4x2xf32>
}

// CHECK-LABEL: @not_with_another_user(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: func.return
func.func @not_with_another_user(%x: tensor<1x4x4x2xf32>) -> (tensor<1x6x5x2xf32>, tensor<1x6x5x2xf32>) {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %3 = tf.Conv2D %1, %2 : (tensor<1x6x5x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x6x5x2xf32>
  func.return %1, %3 : tensor<1x6x5x2xf32>, tensor<1x6x5x2xf32>
}

// RULE: fold-pad-into-max-pool

// CHECK-LABEL: @after_a_relu(
// CHECK-NEXT: tf.Relu {{.*}}
// CHECK-NEXT: tf.MaxPool {{.*}}padding [1, 1, 1, 0]
// CHECK-NEXT: func.return
func.func @after_a_relu(%x: tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32> {
  %0 = tf.Relu %x : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %1 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %2 = tf.Pad %0, %1 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %3 = tf.MaxPool %2 ksize [2, 2] : (tensor<1x6x5x2xf32>) -> tensor<1x5x4x2xf32>
  func.return %3 : tensor<1x5x4x2xf32>
}

// CHECK-LABEL: @the_lowest_value(
// CHECK-NEXT: tf.MaxPool {{.*}}padding
// CHECK-NEXT: func.return
func.func @the_lowest_value(%x: tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 with -inf : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x6x5x2xf32>) -> tensor<1x5x4x2xf32>
  func.return %2 : tensor<1x5x4x2xf32>
}

// CHECK-LABEL: @the_lowest_zero_point(
// CHECK-NEXT: tf.MaxPool {{.*}}padding
// CHECK-NEXT: func.return
func.func @the_lowest_zero_point(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-128>>) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-128>> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-128>>, tensor<4x2xi32>) -> tensor<1x6x5x2x!quant.uniform<i8:f32, 0.5:-128>>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x6x5x2x!quant.uniform<i8:f32, 0.5:-128>>) -> tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-128>>
  func.return %2 : tensor<1x5x4x2x!quant.uniform<i8:f32, 0.5:-128>>
}

// CHECK-LABEL: @not_around_negative_values(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.MaxPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_around_negative_values(%x: tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] : (tensor<1x6x5x2xf32>) -> tensor<1x5x4x2xf32>
  func.return %2 : tensor<1x5x4x2xf32>
}

// CHECK-LABEL: @not_as_wide_as_the_window(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.MaxPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_as_wide_as_the_window(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 with -inf : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.MaxPool %1 ksize [2, 2] padding [1, 0, 0, 0] : (tensor<1x6x5x2xf32>) -> tensor<1x6x4x2xf32>
  func.return %2 : tensor<1x6x4x2xf32>
}

// RULE: fold-pad-into-avg-pool

// CHECK-LABEL: @counts(
// CHECK-NEXT: tf.AvgPool {{.*}}padding [1, 1, 1, 0] count_padding
// CHECK-NEXT: func.return
func.func @counts(%x: tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.AvgPool %1 ksize [2, 2] : (tensor<1x6x5x2xf32>) -> tensor<1x5x4x2xf32>
  func.return %2 : tensor<1x5x4x2xf32>
}

// CHECK-LABEL: @not_beside_uncounted_padding(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.AvgPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_beside_uncounted_padding(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.AvgPool %1 ksize [3, 3] padding [0, 0, 0, 1] : (tensor<1x6x5x2xf32>) -> tensor<1x4x4x2xf32>
  func.return %2 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @not_ones(
// CHECK-NEXT: tf.Pad {{.*}}
// CHECK-NEXT: tf.AvgPool {{.*}}
// CHECK-NEXT: func.return
func.func @not_ones(%x: tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32> {
  %0 = tf.Const dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %1 = tf.Pad %x, %0 with 1.0 : (tensor<1x4x4x2xf32>, tensor<4x2xi32>) -> tensor<1x6x5x2xf32>
  %2 = tf.AvgPool %1 ksize [2, 2] : (tensor<1x6x5x2xf32>) -> tensor<1x5x4x2xf32>
  func.return %2 : tensor<1x5x4x2xf32>
}

// RULE: fold-batches-into-dilation

// CHECK-LABEL: @dilates(
// CHECK-NEXT: tf.Conv2D {{.*}}padding [1, 1, 1, 1] dilations [2, 2]
// CHECK-NEXT: func.return
func.func @dilates(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.SpaceToBatchND %x block [2, 2] border [1, 1, 1, 1] : (tensor<1x4x4x2xf32>) -> tensor<4x3x3x2xf32>
  %1 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]], [[1.75, 1.75], [0.75, 1.25]]], [[[0.25, 1.75], [1.75, -1.75]], [[1.75, -1.75], [1.25, -1.25]]]]> : tensor<2x2x2x2xf32>
  %2 = tf.Conv2D %0, %1 : (tensor<4x3x3x2xf32>, tensor<2x2x2x2xf32>) -> tensor<4x2x2x2xf32>
  %3 = tf.BatchToSpaceND %2 block [2, 2] border [0, 0, 0, 0] : (tensor<4x2x2x2xf32>) -> tensor<1x4x4x2xf32>
  func.return %3 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @dilates_in_1d(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}dilations [1, 2]
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @dilates_in_1d(%x: tensor<1x6x2xf32>) -> tensor<1x6x2xf32> {
  %0 = tf.SpaceToBatchND %x block [2] border [2, 0] : (tensor<1x6x2xf32>) -> tensor<2x4x2xf32>
  %1 = tf.Const dense<[2, 1, 4, 2]> : tensor<4xi32>
  %2 = tf.Reshape %0, %1 : (tensor<2x4x2xf32>, tensor<4xi32>) -> tensor<2x1x4x2xf32>
  %3 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]], [[1.75, 1.75], [0.75, 1.25]]]]> : tensor<1x2x2x2xf32>
  %4 = tf.Conv2D %2, %3 : (tensor<2x1x4x2xf32>, tensor<1x2x2x2xf32>) -> tensor<2x1x3x2xf32>
  %5 = tf.Const dense<[2, 3, 2]> : tensor<3xi32>
  %6 = tf.Reshape %4, %5 : (tensor<2x1x3x2xf32>, tensor<3xi32>) -> tensor<2x3x2xf32>
  %7 = tf.BatchToSpaceND %6 block [2] border [0, 0] : (tensor<2x3x2xf32>) -> tensor<1x6x2xf32>
  func.return %7 : tensor<1x6x2xf32>
}

// CHECK-LABEL: @not_another_block(
// CHECK-NEXT: tf.SpaceToBatchND {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.BatchToSpaceND {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_block(%x: tensor<1x4x4x2xf32>) -> tensor<1x8x2x2xf32> {
  %0 = tf.SpaceToBatchND %x block [2, 2] border [1, 1, 1, 1] : (tensor<1x4x4x2xf32>) -> tensor<4x3x3x2xf32>
  %1 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]], [[1.75, 1.75], [0.75, 1.25]]], [[[0.25, 1.75], [1.75, -1.75]], [[1.75, -1.75], [1.25, -1.25]]]]> : tensor<2x2x2x2xf32>
  %2 = tf.Conv2D %0, %1 : (tensor<4x3x3x2xf32>, tensor<2x2x2x2xf32>) -> tensor<4x2x2x2xf32>
  %3 = tf.BatchToSpaceND %2 block [4, 1] border [0, 0, 0, 0] : (tensor<4x2x2x2xf32>) -> tensor<1x8x2x2xf32>
  func.return %3 : tensor<1x8x2x2xf32>
}

// CHECK-LABEL: @not_strided(
// CHECK-NEXT: tf.SpaceToBatchND {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.BatchToSpaceND {{.*}}
// CHECK-NEXT: func.return
func.func @not_strided(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = tf.SpaceToBatchND %x block [2, 2] border [1, 1, 1, 1] : (tensor<1x4x4x2xf32>) -> tensor<4x3x3x2xf32>
  %1 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %2 = tf.Conv2D %0, %1 strides [2, 2] : (tensor<4x3x3x2xf32>, tensor<1x1x2x2xf32>) -> tensor<4x2x2x2xf32>
  %3 = tf.BatchToSpaceND %2 block [2, 2] border [0, 0, 0, 0] : (tensor<4x2x2x2xf32>) -> tensor<1x4x4x2xf32>
  func.return %3 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: @not_a_crop_past_the_pad(
// CHECK-NEXT: tf.SpaceToBatchND {{.*}}
// CHECK-NEXT: tf.Conv2D {{.*}}
// CHECK-NEXT: tf.BatchToSpaceND {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_crop_past_the_pad(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x6x2xf32> {
  %0 = tf.SpaceToBatchND %x block [2, 2] border [1, 1, 1, 1] : (tensor<1x4x4x2xf32>) -> tensor<4x3x3x2xf32>
  %1 = tf.Const dense<[[[[0.75, -0.75], [-1.75, -1.75]]]]> : tensor<1x1x2x2xf32>
  %2 = tf.Conv2D %0, %1 : (tensor<4x3x3x2xf32>, tensor<1x1x2x2xf32>) -> tensor<4x3x3x2xf32>
  %3 = tf.BatchToSpaceND %2 block [2, 2] border [2, 0, 0, 0] : (tensor<4x3x3x2xf32>) -> tensor<1x4x6x2xf32>
  func.return %3 : tensor<1x4x6x2xf32>
}
