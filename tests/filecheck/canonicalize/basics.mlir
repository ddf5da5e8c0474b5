// RUN: CANONICALIZE

!t = tensor<4xf32>

// CHECK-LABEL: @fuses_the_tighter_activation
// CHECK-NEXT: %[[Y:.*]] = tf.AddV2 %x, %x then relu6
// CHECK-NEXT: func.return %[[Y]]
func.func @fuses_the_tighter_activation(%x: !t) -> !t {
  %0 = tf.AddV2 %x, %x : (!t, !t) -> !t
  %1 = tf.Relu6 %0 : (!t) -> !t
  %2 = tf.Relu %1 : (!t) -> !t
  func.return %2 : !t
}

// CHECK-LABEL: @keeps_a_sum_that_is_returned
// CHECK-NEXT: tf.AddV2 %x, %x :
// CHECK-NEXT: tf.Relu
func.func @keeps_a_sum_that_is_returned(%x: !t) -> (!t, !t) {
  %0 = tf.AddV2 %x, %x : (!t, !t) -> !t
  %1 = tf.Relu %0 : (!t) -> !t
  func.return %0, %1 : !t, !t
}

!coarse = tensor<4x!quant.uniform<i8:f32, 0.5>>
!fine = tensor<4x!quant.uniform<i8:f32, 0.25>>

// CHECK-LABEL: @keeps_an_activation_that_rescales
// CHECK-NEXT: tf.AddV2 %x, %x :
// CHECK-NEXT: tf.Relu
func.func @keeps_an_activation_that_rescales(%x: !coarse) -> !fine {
  %0 = tf.AddV2 %x, %x : (!coarse, !coarse) -> !coarse
  %1 = tf.Relu %0 : (!coarse) -> !fine
  func.return %1 : !fine
}

// CHECK-LABEL: @drops_reshapes_that_cancel
// CHECK-NEXT: func.return %x
func.func @drops_reshapes_that_cancel(%x: !t) -> !t {
  %square = tf.Const dense<2> : tensor<2xi32>
  %flat = tf.Const dense<-1> : tensor<1xi32>
  %0 = tf.Reshape %x, %square : (!t, tensor<2xi32>) -> tensor<2x2xf32>
  %1 = tf.Reshape %0, %flat : (tensor<2x2xf32>, tensor<1xi32>) -> !t
  func.return %1 : !t
}
