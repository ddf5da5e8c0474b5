// RUN: xdsl-opt %s -p convert-tf-to-npu | filecheck %s

!in = tensor<1x8x8x2x!quant.uniform<i8:f32, 0.5:-3>>
!out = tensor<1x8x8x2x!quant.uniform<i8:f32, 4.0:-128>>
!signed = tensor<1x8x8x2x!quant.uniform<i8:f32, 4.0>>
!w = tensor<3x3x2x2x!quant.uniform<i8:f32, 0.01>>
!d = tensor<3x3x1x2x!quant.uniform<i8:f32, 0.01>>

// CHECK: npu.layer @conv2d_0 "y" is "Conv2D" shape [1, 8, 8, 2] macs 2304
// CHECK-LABEL: @pads_with_the_zero_point
// CHECK: npu.pad %{{.*}} by [0, 0, 1, 1, 1, 1, 0, 0] with -3 in @conv2d_0
// CHECK: npu.conv2d {{.*}} channels 2 ksize [3, 3] requantize narrow_shared in @conv2d_0
func.func @pads_with_the_zero_point(%x: !in) -> !out {
  %w = tf.Const dense<3> : tensor<3x3x2x2xi8> -> !w
  %y = tf.Conv2D %x, %w padding [1, 1, 1, 1] then relu : (!in, !w) -> !out
  func.return %y : !out
}

// CHECK-LABEL: @depthwise_pads_its_own_columns
// CHECK: npu.pad %{{.*}} by [0, 0, 1, 1, 0, 0, 0, 0] with -3
// CHECK: npu.depthwise {{.*}} padding [1, 1] with -3 across requantize centred_signed_shared
func.func @depthwise_pads_its_own_columns(%x: !in) -> !signed {
  %w = tf.Const dense<100> : tensor<3x3x1x2xi8> -> !d
  %y = tf.DepthwiseConv2dNative %x, %w padding [1, 1, 1, 1] : (!in, !d) -> !signed
  func.return %y : !signed
}

// CHECK-LABEL: @copies_an_input_that_is_an_output
// CHECK: npu.pad %{{.*}} by [0, 0, 0, 0, 0, 0, 0, 0] with 0 in @copy_0
func.func @copies_an_input_that_is_an_output(%x: !in) -> !in {
  func.return %x : !in
}
