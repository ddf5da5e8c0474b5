// RUN: xdsl-opt %s -p 'npu-schedule{l1=2000}' | filecheck %s --check-prefix ROOMY
// RUN: xdsl-opt %s -p 'npu-schedule{l1=2000 l2=48000}' | filecheck %s --check-prefix BAND
// RUN: xdsl-opt %s -p 'npu-schedule{l1=2000 l2=20000}' | xdsl-opt | filecheck %s --check-prefix PORT
// RUN: xdsl-opt %s -p 'npu-schedule{l1=2000 l2=20000 spill=false}' | filecheck %s --check-prefix BAND

npu.layer @first "first" is "MaxPool" shape [1, 64, 64, 8] macs 0
npu.layer @second "second" is "MaxPool" shape [1, 4, 4, 8] macs 0

!x = tensor<1x64x64x8xi8>
!y = tensor<1x4x4x8xi8>

// ROOMY-NOT: stripe

// BAND-NOT:  in_ram
// BAND:      npu.group {{.*}} home l2 {{.*}}on_demand
// BAND-NEXT:   npu.max_pool {{.*}} in @first
// BAND:      npu.group {{.*}} home l2 {{.*}}stripe 1 cycles
// BAND-NEXT:   npu.max_pool {{.*}} in @second

// The input goes to HyperRAM before any tensor does.
// PORT:     npu.port %x in_ram
// PORT-NOT: home ram
func.func @main(%x: !x) -> !y {
  %0 = npu.port %x : (!x) -> !x
  %1 = npu.max_pool %0 ksize [7, 7] strides [1, 1] padding [3, 3, 3, 3] limits [0, 127] in @first : (!x) -> !x
  %2 = npu.max_pool %1 ksize [16, 16] strides [16, 16] limits [0, 127] in @second : (!x) -> !y
  %3 = npu.result %2 : (!y) -> !y
  func.return %3 : !y
}
