// RUN: xdsl-opt %s -p npu-generate-kernels | filecheck %s

// The inner loop is loads and dot products alone, and post-increments do all the addressing.
// CHECK-LABEL: riscv_func.func @matmul
// CHECK:      xpulp.loop
// CHECK:      xpulp.loop
// CHECK-NEXT: ^bb
// CHECK-NEXT: xpulp.p.lw %{{.*}} plus 64 :
// CHECK-COUNT-4: xpulp.p.lw %{{.*}} plus 4 :
// CHECK-COUNT-4: xpulp.pv.sdotsp.b
// CHECK-NEXT: xpulp.p.lw %{{.*}} plus -60 :
// CHECK-COUNT-4: xpulp.pv.sdotsp.b
// CHECK-NEXT: xpulp.yield
npu.kernel @matmul "matmul" {form = #npu<form split>, lanes = 4, pixels = 2, input_step = 64, output_step = 8, counts = array<i64: 16>, strides = array<i64: 4>, steps = array<i64: 128, 0, 16>}

// CHECK-LABEL: riscv_func.func @far_apart
// CHECK-NEXT: %[[STEP:.*]] = rv32.li 4096
// CHECK:      xpulp.p.lw %{{.*}} by %[[STEP]] :
// CHECK-NEXT: xpulp.p.sw %{{.*}} plus 4 :
npu.kernel @far_apart "copy" {lanes = 4, steps = array<i64: 4096, 4>}
