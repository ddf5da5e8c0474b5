// RUN: xdsl-opt %s -p npu-schedule | filecheck %s --check-prefix ROOMY
// RUN: xdsl-opt %s -p 'npu-schedule{l1=3000}' | filecheck %s --check-prefix TIGHT
// RUN: not gapforge-opt %s -p 'npu-schedule{l1=800}' 2>&1 | filecheck %s --check-prefix NONE

npu.layer @first "first" is "MaxPool" shape [1, 32, 32, 8] macs 0
npu.layer @second "second" is "MaxPool" shape [1, 32, 32, 8] macs 0

!x = tensor<1x32x32x8xi8>

// ROOMY:      npu.group tile {{.*}} home l1
// ROOMY-NEXT:   npu.max_pool {{.*}} in @first
// ROOMY:      npu.group tile {{.*}} home l2
// ROOMY-NEXT:   npu.pad {{.*}} in @second
// ROOMY-NEXT:   npu.max_pool {{.*}} in @second

// TIGHT-NOT: home l1
// TIGHT-NOT: tile [1, 32, 32, 8]
// TIGHT: npu.result

// NONE: error: node 'second' needs 856 bytes of L1, but the budget is 800
func.func @main(%x: !x) -> !x {
  %0 = npu.port %x : (!x) -> !x
  %1 = npu.max_pool %0 ksize [1, 1] strides [1, 1] limits [0, 127] in @first : (!x) -> !x
  %2 = npu.pad %1 by [0, 0, 1, 1, 1, 1, 0, 0] with 0 in @second : (!x) -> tensor<1x34x34x8xi8>
  %3 = npu.max_pool %2 ksize [3, 3] strides [1, 1] limits [0, 127] in @second : (tensor<1x34x34x8xi8>) -> !x
  %4 = npu.result %3 : (!x) -> !x
  func.return %4 : !x
}
