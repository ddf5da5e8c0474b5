// RUN: xdsl-opt %s -p npu-split-transfers | filecheck %s

!near = memref<50000xi8, #npu<memory l1>>
!far = memref<100000xi8, #npu<memory l2>>

// CHECK-LABEL: @too_long
// CHECK-NEXT: npu.load %near[0], %far[0] sizes [32760] strides [1]
// CHECK-NEXT: npu.load %near[32760], %far[32760] sizes [7240] strides [1]
// CHECK-COUNT-2: npu.wait
func.func @too_long(%near: !near, %far: !far) {
  %0 = npu.load %near[0], %far[0] sizes [40000] strides [1] : !near, !far
  npu.wait %0
  func.return
}

// CHECK-LABEL: @stride_too_wide
// CHECK-NEXT: npu.store %near[0], %far[0] sizes [8] strides [1]
// CHECK-NEXT: npu.store %near[8], %far[40000] sizes [8] strides [1]
func.func @stride_too_wide(%near: !near, %far: !far) {
  %0 = npu.store %near[0], %far[0] sizes [2, 8] strides [40000, 1] : !near, !far
  npu.wait %0
  func.return
}

// CHECK-LABEL: @three_axes_and_three_in_flight
// CHECK-NEXT: %[[OLDEST:.*]] = npu.load %near[0], %far[0] sizes [2, 8] strides [16, 1]
// CHECK-NEXT: npu.load %near[16], %far[100]
// CHECK-NEXT: npu.load %near[32], %far[200]
// CHECK-NEXT: npu.wait %[[OLDEST]]
// CHECK-NEXT: npu.load %near[48], %far[300]
// CHECK-COUNT-3: npu.wait
func.func @three_axes_and_three_in_flight(%near: !near, %far: !far) {
  %0 = npu.load %near[0], %far[0] sizes [4, 2, 8] strides [100, 16, 1] : !near, !far
  npu.wait %0
  func.return
}
