// RUN: CANONICALIZE

// RULE: form-norm

// CHECK-LABEL: @layer_norm(
// CHECK-NEXT: tf.LayerNorm {{.*}}epsilon 0.5
// CHECK-NEXT: func.return
func.func @layer_norm(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Mean %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %8 = tf.Rsqrt %7 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %9 : tensor<3x3xf32>
}

// CHECK-LABEL: @rms_norm(
// CHECK-NEXT: tf.RMSNorm {{.*}}
// CHECK-NEXT: func.return
func.func @rms_norm(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Mul %x, %x : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = tf.Const dense<1> : tensor<1xi32>
  %2 = tf.Mean %0, %1 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %3 = tf.Const dense<0.5> : tensor<f32>
  %4 = tf.AddV2 %2, %3 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %5 = tf.Sqrt %4 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %6 = tf.Div %x, %5 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_without_keep_dims(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Square {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Rsqrt {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_without_keep_dims(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Mean %3, %4 : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %8 = tf.Rsqrt %7 : (tensor<3xf32>) -> tensor<3xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  func.return %9 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_the_first_axis(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Square {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Rsqrt {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_the_first_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<0> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<1x3xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<0> : tensor<1xi32>
  %5 = tf.Mean %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<1x3xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
  %8 = tf.Rsqrt %7 : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  func.return %9 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_a_shared_mean(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Square {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Rsqrt {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_shared_mean(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x1xf32>) {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Mean %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %8 = tf.Rsqrt %7 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %9, %1 : tensor<3x3xf32>, tensor<3x1xf32>
}

// RULE: form-folded-layer-norm

// CHECK-LABEL: @tensorflows_spelling(
// CHECK-NEXT: tf.LayerNorm {{.*}}
// CHECK-NEXT: func.return
func.func @tensorflows_spelling(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.SquaredDifference %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Const dense<-1> : tensor<1xi32>
  %4 = tf.Mean %2, %3 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %5 = tf.Const dense<0.5> : tensor<f32>
  %6 = tf.AddV2 %4, %5 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %7 = tf.Rsqrt %6 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %8 = tf.Const dense<[0.75, -0.75, -1.75]> : tensor<3xf32>
  %9 = tf.Mul %7, %8 : (tensor<3x1xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  %10 = tf.Mul %x, %9 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %11 = tf.Mul %1, %9 : (tensor<3x1xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %12 = tf.Const dense<[-1.75, 1.75, 1.75]> : tensor<3xf32>
  %13 = tf.Sub %12, %11 : (tensor<3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %14 = tf.AddV2 %10, %13 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  func.return %14 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_gamma_by_row(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.SquaredDifference {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Rsqrt {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_gamma_by_row(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.SquaredDifference %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Const dense<-1> : tensor<1xi32>
  %4 = tf.Mean %2, %3 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %5 = tf.Const dense<0.5> : tensor<f32>
  %6 = tf.AddV2 %4, %5 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %7 = tf.Rsqrt %6 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %8 = tf.Const dense<[[0.75], [-0.75], [-1.75]]> : tensor<3x1xf32>
  %9 = tf.Mul %7, %8 : (tensor<3x1xf32>, tensor<3x1xf32>) -> tensor<3x1xf32>
  %10 = tf.Mul %x, %9 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %11 = tf.Mul %1, %9 : (tensor<3x1xf32>, tensor<3x1xf32>) -> tensor<3x1xf32>
  %12 = tf.Const dense<[-1.75, 1.75, 1.75]> : tensor<3xf32>
  %13 = tf.Sub %12, %11 : (tensor<3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %14 = tf.AddV2 %10, %13 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  func.return %14 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_the_mean_added(
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.SquaredDifference {{.*}}
// CHECK-NEXT: tf.Mean {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Rsqrt {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: func.return
func.func @not_the_mean_added(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.SquaredDifference %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Const dense<-1> : tensor<1xi32>
  %4 = tf.Mean %2, %3 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %5 = tf.Const dense<0.5> : tensor<f32>
  %6 = tf.AddV2 %4, %5 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %7 = tf.Rsqrt %6 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %8 = tf.Const dense<[0.75, -0.75, -1.75]> : tensor<3xf32>
  %9 = tf.Mul %7, %8 : (tensor<3x1xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  %10 = tf.Mul %x, %9 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %11 = tf.Mul %1, %9 : (tensor<3x1xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %12 = tf.Const dense<[-1.75, 1.75, 1.75]> : tensor<3xf32>
  %13 = tf.AddV2 %12, %11 : (tensor<3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  %14 = tf.AddV2 %10, %13 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  func.return %14 : tensor<3x3xf32>
}

// RULE: fold-affine-into-norm

// CHECK-LABEL: @gamma_and_beta(
// CHECK-NEXT: tf.LayerNorm {{.*}}
// CHECK-NEXT: func.return
func.func @gamma_and_beta(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Mean %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %8 = tf.Rsqrt %7 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %10 = tf.Const dense<[0.75, -0.75, -1.75]> : tensor<3xf32>
  %11 = tf.Mul %9, %10 : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  %12 = tf.Const dense<[-1.75, 1.75, 1.75]> : tensor<3xf32>
  %13 = tf.AddV2 %11, %12 : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  func.return %13 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_by_row(
// CHECK-NEXT: tf.LayerNorm {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_by_row(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Mean %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Square %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Mean %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Const dense<0.5> : tensor<f32>
  %7 = tf.AddV2 %5, %6 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %8 = tf.Rsqrt %7 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %9 = tf.Mul %2, %8 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %10 = tf.Const dense<[[0.75], [-0.75], [-1.75]]> : tensor<3x1xf32>
  %11 = tf.Mul %9, %10 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %11 : tensor<3x3xf32>
}
