// RUN: xdsl-opt %s -p tf-quantize | filecheck %s

!f = tensor<1x2xf32>
!in = tensor<1x2x!quant.uniform<u8:f32, 0.5:128>>
!out = tensor<1x2x!quant.uniform<i8:f32, 0.25:-3>>
!w = tensor<2x2x!quant.uniform<i8:f32, 0.125>>

// The pairs' own scales stay, uint8 becomes int8, and the bias is counted in 0.5 * 0.125.
// CHECK:      %[[X:.*]] = tf.Quantize %x ties even : {{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 0.5>>
// CHECK-NEXT: %[[W:.*]] = tf.Const dense<{{\[\[}}1, 2], [3, 4]]> : tensor<2x2xi8> -> tensor<2x2x!quant.uniform<i8:f32, 0.125>>
// CHECK-NEXT: %[[B:.*]] = tf.Const dense<[16, -8]> : tensor<2xi32>
// CHECK-NEXT: %[[Y:.*]] = tf.FullyConnected %[[X]], %[[W]], %[[B]] then relu : {{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 0.25:-3>>
// CHECK-NEXT: tf.Dequantize %[[Y]]
// CHECK-NEXT: func.return
func.func @main(%x: !f) -> !f {
  %0 = tf.Quantize %x ties even : (!f) -> !in
  %1 = tf.Dequantize %0 : (!in) -> !f
  %2 = tf.Const dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> -> !w
  %3 = tf.Dequantize %2 : (!w) -> tensor<2x2xf32>
  %4 = tf.Const dense<[1.0, -0.5]> : tensor<2xf32>
  %5 = tf.FullyConnected %1, %3, %4 then relu : (!f, tensor<2x2xf32>, tensor<2xf32>) -> !f
  %6 = tf.Quantize %5 ties even : (!f) -> !out
  %7 = tf.Dequantize %6 : (!out) -> !f
  func.return %7 : !f
}
