// RUN: xdsl-opt %s | xdsl-opt | filecheck %s

// xDSL's own printer, which the generic form uses, loses an infinity and the sign of a zero.
// CHECK-LABEL: @zeros_and_infinity
func.func @zeros_and_infinity() {
  // CHECK-NEXT: tf.Const dense<"0x00000000000000800000807F"> : tensor<3xf32>
  %0 = tf.Const dense<"0x00000000000000800000807F"> : tensor<3xf32>
  func.return
}
