// RUN: xdsl-opt %s -p npu-tile | grep -E 'npu.(alloc|free).*memory l2|npu.launch' | filecheck %s

npu.layer @first "first" is "MaxPool" shape [1, 6, 1, 4] macs 0
npu.layer @second "second" is "MaxPool" shape [1, 4, 1, 4] macs 0

!x = tensor<1x6x1x4xi8>
!y = tensor<1x4x1x4xi8>

// The first stripe needs rows 0 to 3, and only the last two of them stay for the second.
// CHECK:      %[[TOP:.*]] = npu.alloc : memref<8xi8
// CHECK-NEXT: %[[HALO:.*]] = npu.alloc : memref<8xi8
// CHECK-NEXT: npu.launch {{.*}} in @first
// CHECK-NEXT: npu.alloc : memref<16xi8
// CHECK-NEXT: npu.launch {{.*}} in @second
// CHECK-NEXT: npu.free %[[TOP]] :
// CHECK-NEXT: %[[BOTTOM:.*]] = npu.alloc : memref<8xi8
// CHECK-NEXT: npu.launch {{.*}} in @first
// CHECK-NEXT: npu.launch {{.*}} in @second
// CHECK-NEXT: npu.free %[[HALO]] :
// CHECK-NEXT: npu.free %[[BOTTOM]] :
func.func @main(%x: !x) -> !y {
  %0 = npu.port %x : (!x) -> !x
  %1 = npu.group tile [1, 4, 1, 4] home l2 stripe 4 on_demand : !x {
    %a = npu.max_pool %0 ksize [1, 1] strides [1, 1] limits [0, 127] in @first : (!x) -> !x
    npu.yield %a : !x
  }
  %2 = npu.group tile [1, 2, 1, 4] home l2 stripe 2 : !y {
    %b = npu.max_pool %1 ksize [3, 1] strides [1, 1] limits [0, 127] in @second : (!x) -> !y
    npu.yield %b : !y
  }
  %3 = npu.result %2 : (!y) -> !y
  func.return %3 : !y
}
