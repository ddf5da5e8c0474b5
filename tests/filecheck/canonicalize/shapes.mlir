// RUN: CANONICALIZE

// RULE: merge-reshapes

// CHECK-LABEL: @chain(
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @chain(%x: tensor<6xf32>) -> tensor<3x2xf32> {
  %0 = tf.Const dense<[1, 6]> : tensor<2xi32>
  %1 = tf.Reshape %x, %0 : (tensor<6xf32>, tensor<2xi32>) -> tensor<1x6xf32>
  %2 = tf.Const dense<[2, 3]> : tensor<2xi32>
  %3 = tf.Reshape %1, %2 : (tensor<1x6xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  %4 = tf.Const dense<[3, 2]> : tensor<2xi32>
  %5 = tf.Reshape %3, %4 : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  func.return %5 : tensor<3x2xf32>
}

// RULE: merge-slices

// CHECK-LABEL: @backwards(
// CHECK-NEXT: tf.StridedSlice {{.*}}from [5] to [-1] by [-2]
// CHECK-NEXT: func.return
func.func @backwards(%x: tensor<9xf32>) -> tensor<3xf32> {
  %0 = tf.StridedSlice %x from [1] to [9] by [2] : (tensor<9xf32>) -> tensor<4xf32>
  %1 = tf.StridedSlice %0 from [2] to [-1] by [-1] : (tensor<4xf32>) -> tensor<3xf32>
  func.return %1 : tensor<3xf32>
}

// RULE: slice-of-concat

// CHECK-LABEL: @one_input(
// CHECK-NEXT: func.return
func.func @one_input(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = tf.ConcatV2 %x, %y axis 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %1 = tf.StridedSlice %0 from [2] to [5] : (tensor<5xf32>) -> tensor<3xf32>
  func.return %1 : tensor<3xf32>
}

// CHECK-LABEL: @not_two_inputs(
// CHECK-NEXT: tf.ConcatV2 {{.*}}
// CHECK-NEXT: tf.StridedSlice {{.*}}
// CHECK-NEXT: func.return
func.func @not_two_inputs(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<2xf32> {
  %0 = tf.ConcatV2 %x, %y axis 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %1 = tf.StridedSlice %0 from [1] to [3] : (tensor<5xf32>) -> tensor<2xf32>
  func.return %1 : tensor<2xf32>
}

// RULE: concat-of-slices

// CHECK-LABEL: @undoes_a_split(
// CHECK-NEXT: func.return
func.func @undoes_a_split(%x: tensor<5xf32>) -> tensor<5xf32> {
  %0 = tf.StridedSlice %x from [0] to [2] : (tensor<5xf32>) -> tensor<2xf32>
  %1 = tf.StridedSlice %x from [2] to [5] : (tensor<5xf32>) -> tensor<3xf32>
  %2 = tf.ConcatV2 %0, %1 axis 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  func.return %2 : tensor<5xf32>
}

// CHECK-LABEL: @not_swapped(
// CHECK-NEXT: tf.StridedSlice {{.*}}
// CHECK-NEXT: tf.StridedSlice {{.*}}
// CHECK-NEXT: tf.ConcatV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_swapped(%x: tensor<5xf32>) -> tensor<5xf32> {
  %0 = tf.StridedSlice %x from [2] to [5] : (tensor<5xf32>) -> tensor<3xf32>
  %1 = tf.StridedSlice %x from [0] to [2] : (tensor<5xf32>) -> tensor<2xf32>
  %2 = tf.ConcatV2 %0, %1 axis 0 : (tensor<3xf32>, tensor<2xf32>) -> tensor<5xf32>
  func.return %2 : tensor<5xf32>
}

// RULE: merge-concats

// CHECK-LABEL: @one_axis(
// CHECK-NEXT: tf.ConcatV2 {{.*}}%x, %y, %z
// CHECK-NEXT: func.return
func.func @one_axis(%x: tensor<1x2xf32>, %y: tensor<1x2xf32>, %z: tensor<1x2xf32>) -> tensor<3x2xf32> {
  %0 = tf.ConcatV2 %x, %y axis 0 : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<2x2xf32>
  %1 = tf.ConcatV2 %0, %z axis 0 : (tensor<2x2xf32>, tensor<1x2xf32>) -> tensor<3x2xf32>
  func.return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @not_two_axes(
// CHECK-NEXT: tf.ConcatV2 {{.*}}
// CHECK-NEXT: tf.ConcatV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_two_axes(%x: tensor<1x2xf32>, %y: tensor<1x2xf32>, %z: tensor<1x4xf32>) -> tensor<2x4xf32> {
  %0 = tf.ConcatV2 %x, %y axis 1 : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x4xf32>
  %1 = tf.ConcatV2 %0, %z axis 0 : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>
  func.return %1 : tensor<2x4xf32>
}

// RULE: reshape-to-keep-dims

// CHECK-LABEL: @puts_back(
// CHECK-NEXT: tf.Sum {{.*}}keep_dims
// CHECK-NEXT: func.return
func.func @puts_back(%x: tensor<3x3xf32>) -> tensor<3x1xf32> {
  %0 = tf.Const dense<1> : tensor<1xi32>
  %1 = tf.Sum %x, %0 : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %2 = tf.Const dense<[3, 1]> : tensor<2xi32>
  %3 = tf.Reshape %1, %2 : (tensor<3xf32>, tensor<2xi32>) -> tensor<3x1xf32>
  func.return %3 : tensor<3x1xf32>
}

// CHECK-LABEL: @not_elsewhere(
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @not_elsewhere(%x: tensor<3x3xf32>) -> tensor<1x3xf32> {
  %0 = tf.Const dense<1> : tensor<1xi32>
  %1 = tf.Sum %x, %0 : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %2 = tf.Const dense<[1, 3]> : tensor<2xi32>
  %3 = tf.Reshape %1, %2 : (tensor<3xf32>, tensor<2xi32>) -> tensor<1x3xf32>
  func.return %3 : tensor<1x3xf32>
}

// RULE: merge-reductions

// CHECK-LABEL: @sums(
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: func.return
func.func @sums(%x: tensor<2x3x4xf32>) -> tensor<3xf32> {
  %0 = tf.Const dense<0> : tensor<1xi32>
  %1 = tf.Sum %x, %0 : (tensor<2x3x4xf32>, tensor<1xi32>) -> tensor<3x4xf32>
  %2 = tf.Const dense<1> : tensor<1xi32>
  %3 = tf.Sum %1, %2 : (tensor<3x4xf32>, tensor<1xi32>) -> tensor<3xf32>
  func.return %3 : tensor<3xf32>
}

// CHECK-LABEL: @not_two_kinds(
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: tf.Max {{.*}}
// CHECK-NEXT: func.return
func.func @not_two_kinds(%x: tensor<2x3xf32>) -> tensor<f32> {
  %0 = tf.Const dense<0> : tensor<1xi32>
  %1 = tf.Sum %x, %0 : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %2 = tf.Const dense<0> : tensor<1xi32>
  %3 = tf.Max %1, %2 : (tensor<3xf32>, tensor<1xi32>) -> tensor<f32>
  func.return %3 : tensor<f32>
}

// CHECK-LABEL: @not_integer_means(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: func.return
func.func @not_integer_means(%x: tensor<2x3xi8>) -> tensor<i8> {
  %0 = tf.Const dense<0> : tensor<1xi32>
  %1 = tf.Mean %x, %0 : (tensor<2x3xi8>, tensor<1xi32>) -> tensor<3xi8>
  %2 = tf.Const dense<0> : tensor<1xi32>
  %3 = tf.Mean %1, %2 : (tensor<3xi8>, tensor<1xi32>) -> tensor<i8>
  func.return %3 : tensor<i8>
}

// RULE: reduction-to-global-pool

// CHECK-LABEL: @mean(
// CHECK-NEXT: tf.AvgPool {{.*}}ksize [4, 4]
// CHECK-NEXT: tf.Reshape {{.*}}
// CHECK-NEXT: func.return
func.func @mean(%x: tensor<1x4x4x2xf32>) -> tensor<1x2xf32> {
  %0 = tf.Const dense<[-2, 1]> : tensor<2xi32>
  %1 = tf.Mean %x, %0 : (tensor<1x4x4x2xf32>, tensor<2xi32>) -> tensor<1x2xf32>
  func.return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: @quantised_max(
// CHECK-NEXT: tf.MaxPool {{.*}}
// CHECK-NEXT: func.return
func.func @quantised_max(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>> {
  %0 = tf.Const dense<[1, 2]> : tensor<2xi32>
  %1 = tf.Max %x, %0 keep_dims : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>, tensor<2xi32>) -> tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
  func.return %1 : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @not_a_quantised_mean(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_quantised_mean(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>> {
  %0 = tf.Const dense<[1, 2]> : tensor<2xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>, tensor<2xi32>) -> tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
  func.return %1 : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @not_channels(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: func.return
func.func @not_channels(%x: tensor<1x4x4x2xf32>) -> tensor<1x1x4x1xf32> {
  %0 = tf.Const dense<[1, 3]> : tensor<2xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<1x4x4x2xf32>, tensor<2xi32>) -> tensor<1x1x4x1xf32>
  func.return %1 : tensor<1x1x4x1xf32>
}
