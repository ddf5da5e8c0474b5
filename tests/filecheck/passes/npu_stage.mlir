// RUN: xdsl-opt %s -p 'npu-stage{l2=5000},npu-verify-plan' | xdsl-opt | filecheck %s

!near = memref<2000xi8, #npu<memory l1>>
!weights = memref<6000xi8, #npu<memory l2>>
!table = memref<16xi8, #npu<memory l2>>
!ram = memref<64xi8, #npu<memory ram>>

// The large constant moves to flash. Its second part is on its way before the first is used.
// CHECK-LABEL: @constants
// CHECK-NEXT: %small = npu.constant at 0 {{.*}} l2>>
// CHECK-NEXT: %large = npu.constant at 0 {{.*}} flash>>
// CHECK:      %[[FIRST:.*]] = npu.fetch %[[A:.*]][0], %large[0] size 2000
// CHECK:      %[[SECOND:.*]] = npu.fetch %[[B:.*]][0], %large[2000] size 2000
// CHECK:      npu.wait %[[FIRST]]
// CHECK-NEXT: npu.load %near[0], %[[A]][0] sizes [2000]
// CHECK:      npu.wait %[[SECOND]]
// CHECK-NEXT: npu.load %near[0], %[[B]][0] sizes [2000]
// CHECK:      npu.load %near[0], %small[0]
func.func @constants() {
  %small = npu.constant dense<1> : tensor<16xi8> -> !table
  %large = npu.constant dense<2> : tensor<6000xi8> -> !weights
  %near = npu.alloc at 768 : !near
  %0 = npu.load %near[0], %large[0] sizes [2000] strides [1] : !near, !weights
  npu.wait %0
  %1 = npu.load %near[0], %large[2000] sizes [2000] strides [1] : !near, !weights
  npu.wait %1
  %2 = npu.load %near[0], %small[0] sizes [16] strides [1] : !near, !table
  npu.wait %2
  func.return
}

// The HyperBus moves whole words, so a store with gaps reads them first.
// CHECK-LABEL: @gaps
// CHECK:      %[[FETCH:.*]] = npu.fetch %[[COPY:.*]][0], %far[4] size 20
// CHECK:      npu.wait %[[FETCH]]
// CHECK-NEXT: %[[STORE:.*]] = npu.store %near[0], %[[COPY]][1] sizes [2, 3] strides [16, 1]
// CHECK-NEXT: npu.wait %[[STORE]]
// CHECK-NEXT: %[[SPILL:.*]] = npu.spill %[[COPY]][0], %far[4] size 20
// CHECK-NEXT: npu.wait %[[SPILL]]
func.func @gaps() {
  %near = npu.alloc at 768 : !near
  %far = npu.alloc at 0 : !ram
  %0 = npu.store %near[0], %far[5] sizes [2, 3] strides [16, 1] : !near, !ram
  npu.wait %0
  func.return
}
