// RUN: xdsl-opt %s -p npu-plan-memory | filecheck %s
// RUN: not gapforge-opt %s -p 'npu-plan-memory{l1=1000}' 2>&1 | filecheck %s --check-prefix TIGHT

// TIGHT: error: the buffers need 1068 bytes of L1, but the budget is 1000
func.func @main() -> tensor<8xi8> {
  // CHECK: %c = npu.constant at 0
  // CHECK: %d = npu.constant at 8
  %c = npu.constant dense<1> : tensor<5xi8> -> memref<5xi8, #npu<memory l2>>
  %d = npu.constant dense<2> : tensor<4xi8> -> memref<4xi8, #npu<memory l2>>
  // CHECK: %first = npu.alloc at 768
  // CHECK: %kept = npu.alloc at 968
  // CHECK: %reusing = npu.alloc at 768
  %first = npu.alloc : memref<200xi8, #npu<memory l1>>
  %kept = npu.alloc : memref<100xi8, #npu<memory l1>>
  npu.free %first : memref<200xi8, #npu<memory l1>>
  %reusing = npu.alloc : memref<160xi8, #npu<memory l1>>
  // CHECK: %callers = npu.alloc :
  %callers = npu.alloc : memref<8xi8, #npu<memory l2>>
  %y = npu.result %callers : (memref<8xi8, #npu<memory l2>>) -> tensor<8xi8>
  func.return %y : tensor<8xi8>
}
