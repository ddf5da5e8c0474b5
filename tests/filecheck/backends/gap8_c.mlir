// RUN: xdsl-opt %s -p npu-generate-kernels,xpulp-allocate-registers -t gap8-c | filecheck %s

!near = memref<16xi8, #npu<memory l1>>
!far = memref<16xi8, #npu<memory l2>>

// A body of one instruction gets a second.
// CHECK:      "fill:\n"
// CHECK-NEXT: "lui a2, 4112\n"
// CHECK-NEXT: "addi a2, a2, 257\n"
// CHECK-NEXT: GF_OP(0x0045407B, "lp.setup x0, a0, .Lfill_0")
// CHECK-NEXT: GF_OP(0x00C5A22B, "p.sw a2, 4(a1!)")
// CHECK-NEXT: ".Lfill_0:\n"
// CHECK-NEXT: "nop\n"
// CHECK-NEXT: "ret\n"
npu.kernel @fill "fill" {lanes = 4, value = 1, steps = array<i64: 4>}

// CHECK:      commands[] = {
// CHECK-NEXT: /* fill, 1 x 4 items, barrier */
// CHECK-NEXT: /* store 16 bytes */
// CHECK-NEXT: /* wait */
// CHECK-NEXT: /* barrier, end */
func.func @main() -> tensor<16xi8> {
  %near = npu.alloc at 768 : !near
  %far = npu.alloc : !far
  npu.launch @fill(%near) at [0] counts [1, 4] steps [0], [4] in @l : !near
  npu.barrier
  %store = npu.store %near[0], %far[0] sizes [16] strides [1] : !near, !far
  npu.wait %store
  %y = npu.result %far : (!far) -> tensor<16xi8>
  func.return %y : tensor<16xi8>
}
