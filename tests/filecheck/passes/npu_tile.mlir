// RUN: xdsl-opt %s -p npu-tile | filecheck %s

npu.layer @l "l" is "Copy" shape [2, 64] macs 0

!x = tensor<2x64xi8>

// The second tile arrives, and the first leaves, while the cores work on the other.
// CHECK:      %[[FIRST:.*]] = npu.load %[[A:.*]][0], %[[X:.*]][0] sizes [64]
// CHECK-NEXT: npu.wait %[[FIRST]]
// CHECK-NEXT: npu.barrier
// CHECK-NEXT: %[[SECOND:.*]] = npu.load %[[B:.*]][0], %[[X]][64] sizes [64]
// CHECK-NEXT: npu.launch @gf_copy_0(%[[A]], %[[C:.*]]) at
// CHECK-NEXT: npu.observe %[[C]][0] {{.*}} origin [0, 0]
// CHECK-NEXT: npu.wait %[[SECOND]]
// CHECK-NEXT: npu.barrier
// CHECK-NEXT: npu.store %[[C]][0], %[[Y:.*]][0] sizes [64]
// CHECK-NEXT: npu.launch @gf_copy_0(%[[B]], %[[D:.*]]) at
// CHECK-NEXT: npu.observe %[[D]][0] {{.*}} origin [1, 0]
// CHECK-NEXT: npu.barrier
// CHECK-NEXT: npu.store %[[D]][0], %[[Y]][64] sizes [64]
// CHECK:      npu.result %[[Y]]
// CHECK:      npu.kernel @gf_copy_0 "copy"
// CHECK-NOT:  npu.kernel
func.func @main(%x: !x) -> !x {
  %0 = npu.port %x : (!x) -> !x
  %1 = npu.group tile [1, 64] home l2 double_buffer : !x {
    %2 = npu.pad %0 by [0, 0, 0, 0] with 0 in @l : (!x) -> !x
    npu.yield %2 : !x
  }
  %3 = npu.result %1 : (!x) -> !x
  func.return %3 : !x
}
