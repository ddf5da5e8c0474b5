// RUN: CANONICALIZE

// RULE: form-hard-sigmoid

// CHECK-LABEL: @offset_0(
// CHECK-NEXT: tf.HardSigmoid {{.*}}slope 0.16666667 offset 0.0
// CHECK-NEXT: func.return
func.func @offset_0(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Relu6 %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Const dense<0.166666672> : tensor<f32>
  %2 = tf.Mul %0, %1 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  func.return %2 : tensor<9xf32>
}

// CHECK-LABEL: @not_a_fifth(
// CHECK-NEXT: tf.Relu6 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_fifth(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Relu6 %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Const dense<0.2> : tensor<f32>
  %2 = tf.Mul %0, %1 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  func.return %2 : tensor<9xf32>
}

// CHECK-LABEL: @not_a_shared_clamp(
// CHECK-NEXT: tf.Relu6 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_shared_clamp(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %0 = tf.Relu6 %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Const dense<0.166666672> : tensor<f32>
  %2 = tf.Mul %0, %1 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  func.return %0, %2 : tensor<9xf32>, tensor<9xf32>
}

// RULE: fold-ramp-offset

// CHECK-LABEL: @offset_3(
// CHECK-NEXT: tf.HardSigmoid {{.*}}offset 3.0
// CHECK-NEXT: func.return
func.func @offset_3(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<3.0> : tensor<f32>
  %1 = tf.AddV2 %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Relu6 %1 : (tensor<9xf32>) -> tensor<9xf32>
  %3 = tf.Const dense<6.0> : tensor<f32>
  %4 = tf.Div %2, %3 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  func.return %4 : tensor<9xf32>
}

// CHECK-LABEL: @not_a_vector_of_offsets(
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.HardSigmoid {{.*}}offset 0.0
// CHECK-NEXT: func.return
func.func @not_a_vector_of_offsets(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<[3.0, 2.0]> : tensor<2xf32>
  %1 = tf.AddV2 %x, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = tf.Relu6 %1 : (tensor<2xf32>) -> tensor<2xf32>
  %3 = tf.Const dense<6.0> : tensor<f32>
  %4 = tf.Div %2, %3 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  func.return %4 : tensor<2xf32>
}

// RULE: form-hard-swish

// CHECK-LABEL: @divided_last(
// CHECK-NEXT: tf.HardSwish {{.*}}offset 3.0
// CHECK-NEXT: func.return
func.func @divided_last(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<3.0> : tensor<f32>
  %1 = tf.AddV2 %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Relu6 %1 : (tensor<9xf32>) -> tensor<9xf32>
  %3 = tf.Mul %x, %2 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  %4 = tf.Const dense<6.0> : tensor<f32>
  %5 = tf.Div %3, %4 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  func.return %5 : tensor<9xf32>
}

// CHECK-LABEL: @divided_first(
// CHECK-NEXT: tf.HardSwish {{.*}}offset 0.0
// CHECK-NEXT: func.return
func.func @divided_first(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Relu6 %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Const dense<0.166666672> : tensor<f32>
  %2 = tf.Mul %0, %1 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %3 = tf.Mul %2, %x : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %3 : tensor<9xf32>
}

// CHECK-LABEL: @not_another_value_as_gate(
// CHECK-NEXT: tf.HardSigmoid {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_value_as_gate(%x: tensor<9xf32>, %y: tensor<3x9xf32>) -> tensor<3x9xf32> {
  %0 = tf.HardSigmoid %y slope 0.25 offset 2.0 : (tensor<3x9xf32>) -> tensor<3x9xf32>
  %1 = tf.Mul %x, %0 : (tensor<9xf32>, tensor<3x9xf32>) -> tensor<3x9xf32>
  func.return %1 : tensor<3x9xf32>
}

// RULE: form-swish

// CHECK-LABEL: @silu(
// CHECK-NEXT: tf.Swish {{.*}}
// CHECK-NEXT: func.return
func.func @silu(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Sigmoid %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Mul %0, %x : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %1 : tensor<9xf32>
}

// CHECK-LABEL: @not_a_shared_gate(
// CHECK-NEXT: tf.Sigmoid {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_shared_gate(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %0 = tf.Sigmoid %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tf.Mul %0, %x : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %0, %1 : tensor<9xf32>, tensor<9xf32>
}

// RULE: form-gelu

// CHECK-LABEL: @exact(
// CHECK-NEXT: tf.Gelu {{.*}}%x :
// CHECK-NEXT: func.return
func.func @exact(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<0.5> : tensor<f32>
  %1 = tf.Mul %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Const dense<1.41421354> : tensor<f32>
  %3 = tf.Div %x, %2 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %4 = tf.Erf %3 : (tensor<9xf32>) -> tensor<9xf32>
  %5 = tf.Const dense<1.0> : tensor<f32>
  %6 = tf.AddV2 %4, %5 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %7 = tf.Mul %1, %6 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %7 : tensor<9xf32>
}

// CHECK-LABEL: @approximate(
// CHECK-NEXT: tf.Gelu {{.*}}approximate
// CHECK-NEXT: func.return
func.func @approximate(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<3.0> : tensor<f32>
  %1 = tf.Pow %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Const dense<0.044715> : tensor<f32>
  %3 = tf.Mul %1, %2 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %4 = tf.AddV2 %x, %3 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  %5 = tf.Const dense<0.797884583> : tensor<f32>
  %6 = tf.Mul %4, %5 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %7 = tf.Tanh %6 : (tensor<9xf32>) -> tensor<9xf32>
  %8 = tf.Const dense<1.0> : tensor<f32>
  %9 = tf.AddV2 %7, %8 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %10 = tf.Const dense<0.5> : tensor<f32>
  %11 = tf.Mul %9, %10 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %12 = tf.Mul %x, %11 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %12 : tensor<9xf32>
}

// CHECK-LABEL: @not_another_width(
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Erf {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_width(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<0.5> : tensor<f32>
  %1 = tf.Mul %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Const dense<1.5> : tensor<f32>
  %3 = tf.Div %x, %2 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %4 = tf.Erf %3 : (tensor<9xf32>) -> tensor<9xf32>
  %5 = tf.Const dense<1.0> : tensor<f32>
  %6 = tf.AddV2 %4, %5 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %7 = tf.Mul %1, %6 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %7 : tensor<9xf32>
}

// CHECK-LABEL: @not_another_cubic(
// CHECK-NEXT: tf.Pow {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Tanh {{.*}}
// CHECK-NEXT: tf.AddV2 {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_cubic(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<3.0> : tensor<f32>
  %1 = tf.Pow %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Const dense<0.05> : tensor<f32>
  %3 = tf.Mul %1, %2 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %4 = tf.AddV2 %x, %3 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  %5 = tf.Const dense<0.797884583> : tensor<f32>
  %6 = tf.Mul %4, %5 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %7 = tf.Tanh %6 : (tensor<9xf32>) -> tensor<9xf32>
  %8 = tf.Const dense<1.0> : tensor<f32>
  %9 = tf.AddV2 %7, %8 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %10 = tf.Const dense<0.5> : tensor<f32>
  %11 = tf.Mul %9, %10 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %12 = tf.Mul %x, %11 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %12 : tensor<9xf32>
}

// RULE: form-leaky-relu

// CHECK-LABEL: @from_a_maximum(
// CHECK-NEXT: tf.LeakyRelu {{.*}}alpha 0.25
// CHECK-NEXT: func.return
func.func @from_a_maximum(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<0.25> : tensor<f32>
  %1 = tf.Mul %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Maximum %1, %x : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %2 : tensor<9xf32>
}

// CHECK-LABEL: @from_prelu(
// CHECK-NEXT: tf.LeakyRelu {{.*}}
// CHECK-NEXT: func.return
func.func @from_prelu(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf.Const dense<0.5> : tensor<2xf32>
  %1 = tf.PRelu %x, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %1 : tensor<2xf32>
}

// CHECK-LABEL: @not_a_steep_slope(
// CHECK-NEXT: tf.Mul {{.*}}
// CHECK-NEXT: tf.Maximum {{.*}}
// CHECK-NEXT: func.return
func.func @not_a_steep_slope(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tf.Const dense<2.0> : tensor<f32>
  %1 = tf.Mul %x, %0 : (tensor<9xf32>, tensor<f32>) -> tensor<9xf32>
  %2 = tf.Maximum %1, %x : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  func.return %2 : tensor<9xf32>
}

// RULE: form-softmax

// CHECK-LABEL: @stable(
// CHECK-NEXT: tf.Softmax {{.*}}
// CHECK-NEXT: func.return
func.func @stable(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Max %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Exp %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Sum %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Div %3, %5 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_without_keep_dims(
// CHECK-NEXT: tf.Max {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Exp {{.*}}
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: tf.Div {{.*}}
// CHECK-NEXT: func.return
func.func @not_without_keep_dims(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Max %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Exp %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Sum %3, %4 : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3xf32>
  %6 = tf.Div %3, %5 : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  func.return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_another_axis(
// CHECK-NEXT: tf.Max {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Exp {{.*}}
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: tf.Div {{.*}}
// CHECK-NEXT: func.return
func.func @not_another_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tf.Const dense<0> : tensor<1xi32>
  %1 = tf.Max %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<1x3xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %3 = tf.Exp %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<0> : tensor<1xi32>
  %5 = tf.Sum %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<1x3xf32>
  %6 = tf.Div %3, %5 : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  func.return %6 : tensor<3x3xf32>
}

// CHECK-LABEL: @not_shared_powers(
// CHECK-NEXT: tf.Max {{.*}}
// CHECK-NEXT: tf.Sub {{.*}}
// CHECK-NEXT: tf.Exp {{.*}}
// CHECK-NEXT: tf.Sum {{.*}}
// CHECK-NEXT: tf.Div {{.*}}
// CHECK-NEXT: func.return
func.func @not_shared_powers(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %0 = tf.Const dense<-1> : tensor<1xi32>
  %1 = tf.Max %x, %0 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %2 = tf.Sub %x, %1 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  %3 = tf.Exp %2 : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %4 = tf.Const dense<-1> : tensor<1xi32>
  %5 = tf.Sum %3, %4 keep_dims : (tensor<3x3xf32>, tensor<1xi32>) -> tensor<3x1xf32>
  %6 = tf.Div %3, %5 : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  func.return %6, %3 : tensor<3x3xf32>, tensor<3x3xf32>
}
