// RUN: ROUNDTRIP

// CHECK-LABEL: @layers
func.func @layers(%x: tensor<1x8x8x2xf32>, %w: tensor<3x3x2x4xf32>, %d: tensor<2x2x1x4xf32>, %b: tensor<4xf32>, %m: tensor<4x3xf32>) {
  // CHECK-NEXT: tf.Conv2D %x, %w, %b strides [2, 2] padding [0, 1, 0, 1] then relu6 : {{.*}} -> tensor<1x4x4x4xf32>
  %0 = tf.Conv2D %x, %w, %b strides [2, 2] padding [0, 1, 0, 1] then relu6 : (tensor<1x8x8x2xf32>, tensor<3x3x2x4xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
  // CHECK-NEXT: tf.DepthwiseConv2dNative %x, %d dilations [2, 3] : {{.*}} -> tensor<1x6x5x4xf32>
  %1 = tf.DepthwiseConv2dNative %x, %d dilations [2, 3] : (tensor<1x8x8x2xf32>, tensor<2x2x1x4xf32>) -> tensor<1x6x5x4xf32>
  // CHECK-NEXT: tf.FullyConnected %b, %m then relu :
  %2 = tf.FullyConnected %b, %m then relu : (tensor<4xf32>, tensor<4x3xf32>) -> tensor<3xf32>
  // CHECK-NEXT: tf.AvgPool %x ksize [2, 2] strides [2, 2] :
  %3 = tf.AvgPool %x ksize [2, 2] strides [2, 2] : (tensor<1x8x8x2xf32>) -> tensor<1x4x4x2xf32>
  // CHECK-NEXT: tf.MaxPool %x ksize [3, 3] padding [1, 1, 1, 1] :
  %4 = tf.MaxPool %x ksize [3, 3] padding [1, 1, 1, 1] : (tensor<1x8x8x2xf32>) -> tensor<1x8x8x2xf32>
  func.return
}

// CHECK-LABEL: @arithmetic
func.func @arithmetic(%x: tensor<2x1xf32>, %y: tensor<3xf32>) {
  // CHECK-NEXT: tf.AddV2 %x, %y then relu : {{.*}} -> tensor<2x3xf32>
  %0 = tf.AddV2 %x, %y then relu : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  // CHECK-NEXT: tf.Relu %y :
  %1 = tf.Relu %y : (tensor<3xf32>) -> tensor<3xf32>
  // CHECK-NEXT: tf.Relu6 %y :
  %2 = tf.Relu6 %y : (tensor<3xf32>) -> tensor<3xf32>
  // CHECK-NEXT: tf.Softmax %y beta 2.0 :
  %3 = tf.Softmax %y beta 2.0 : (tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// CHECK-LABEL: @shapes
func.func @shapes(%x: tensor<6xf32>) {
  // CHECK-NEXT: tf.Const dense<[1, 2]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.5>>
  %q = tf.Const dense<[1, 2]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.5>>
  // CHECK-NEXT: %shape = tf.Const dense<[-1, 2]> : tensor<2xi32>
  %shape = tf.Const dense<[-1, 2]> : tensor<2xi32>
  // CHECK-NEXT: tf.Reshape %x, %shape : {{.*}} -> tensor<3x2xf32>
  %0 = tf.Reshape %x, %shape : (tensor<6xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %widths = tf.Const dense<[[1, 2]]> : tensor<1x2xi32>
  // CHECK: tf.Pad %x, %widths : {{.*}} -> tensor<9xf32>
  %1 = tf.Pad %x, %widths : (tensor<6xf32>, tensor<1x2xi32>) -> tensor<9xf32>
  func.return
}

!image = tensor<1x4x4x2xf32>
!q = tensor<1x4x4x2x!quant.uniform<u8:f32, 0.5:128>>

// CHECK-LABEL: @numbers_that_are_easily_lost
func.func @numbers_that_are_easily_lost(%x: !image, %w: tensor<1x1x2x2xf32>) {
  // CHECK-NEXT: tf.ClipByValue %x between -inf and 1.0e-12 :
  %1 = tf.ClipByValue %x between -inf and 1.0e-12 : (!image) -> !image
  // CHECK-NEXT: tf.Conv2D %x, %w then clip(-1.0, inf) pool max [2, 2] [1, 1] [0, 1, 0, 1] finally tanh :
  %2 = tf.Conv2D %x, %w then clip(-1.0, inf) pool max [2, 2] [1, 1] [0, 1, 0, 1] finally tanh : (!image, tensor<1x1x2x2xf32>) -> !image
  func.return
}

// CHECK-LABEL: @images
func.func @images(%x: !image, %w: tensor<2x2x2x2xf32>) {
  // CHECK-NEXT: tf.Conv2DTranspose %x, %w strides [2, 2] crops [1, 0, 0, -1] :
  %0 = tf.Conv2DTranspose %x, %w strides [2, 2] crops [1, 0, 0, -1] : (!image, tensor<2x2x2x2xf32>) -> tensor<1x7x9x2xf32>
  // CHECK-NEXT: tf.ResizeBilinear %x to [3, 9] half_pixel_centers :
  %1 = tf.ResizeBilinear %x to [3, 9] half_pixel_centers : (!image) -> tensor<1x3x9x2xf32>
  // CHECK-NEXT: tf.SpaceToDepth %x block 2 :
  %2 = tf.SpaceToDepth %x block 2 : (!image) -> tensor<1x2x2x8xf32>
  // CHECK-NEXT: tf.Quantize %x ties even :
  %3 = tf.Quantize %x ties even : (!image) -> !q
  func.return
}

// CHECK-LABEL: @recurrent
func.func @recurrent(%x: tensor<1x5x1xf32>, %w: tensor<1x4xf32>, %b: tensor<4xf32>, %h: tensor<1x1xf32>) {
  // CHECK-NEXT: tf.LSTM %x, %w, %w, %b, %h, %h clip 10.0 backwards :
  %0 = tf.LSTM %x, %w, %w, %b, %h, %h clip 10.0 backwards : (tensor<1x5x1xf32>, tensor<1x4xf32>, tensor<1x4xf32>, tensor<4xf32>, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x5x1xf32>
  func.return
}
