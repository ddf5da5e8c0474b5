// RUN: xdsl-opt %examples/digits.tflite --print-debuginfo | filecheck %s
// RUN: xdsl-opt %examples/digits.tflite -p canonicalize | filecheck %s --check-prefix FUSED

// CHECK:      func.func @main({{.*}}tensor<1x28x28x1x!quant.uniform<i8:f32, 0.003921569:-128>>{{.*}}tf.name = "{{.*}}image
// CHECK:      %[[SUM:.*]] = tf.Conv2D {{.*}} strides [2, 2] padding [0, 1, 0, 1] : {{.*}} loc("{{.*}}conv2d
// CHECK-NEXT: tf.Relu %[[SUM]]

// FUSED:     tf.Conv2D {{.*}} then relu :
// FUSED-NOT: tf.Relu
// FUSED:     tf.Softmax
