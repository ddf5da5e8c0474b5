// RUN: ROUNDTRIP

!r = !riscv.reg

riscv_func.func @f(%n: !r, %p: !r, %a: !r) {
  // CHECK: %sum, %end = xpulp.loop %n carrying %a, %p : (!riscv.reg, !riscv.reg, !riscv.reg) -> (!riscv.reg, !riscv.reg) {
  %sum, %end = xpulp.loop %n carrying %a, %p : (!r, !r, !r) -> (!r, !r) {
  ^body(%old: !r, %q: !r):
    // CHECK: %word, %next = xpulp.p.lw %q plus -4 :
    %word, %next = xpulp.p.lw %q plus -4 : (!r) -> (!r, !r)
    // CHECK-NEXT: %new = xpulp.pv.sdotsp.b %old, %word, %word :
    %new = xpulp.pv.sdotsp.b %old, %word, %word : (!r, !r, !r) -> !r
    // CHECK-NEXT: xpulp.yield %new, %next
    xpulp.yield %new, %next : !r, !r
  }
  // CHECK: xpulp.repeat carrying %n : (!riscv.reg) -> !riscv.reg {
  %0 = xpulp.repeat carrying %n : (!r) -> !r {
  ^body(%left: !r):
    %fewer = riscv.addi %left, -1 : (!r) -> !r
    xpulp.yield %fewer : !r
  }
  // CHECK: xpulp.p.sb %sum, %end by %n :
  %1 = xpulp.p.sb %sum, %end by %n : (!r, !r, !r) -> !r
  // CHECK-NEXT: xpulp.p.addn %a, %n, 5 :
  %2 = xpulp.p.addn %a, %n, 5 : (!r, !r) -> !r
  // CHECK-NEXT: xpulp.p.abs %a :
  %3 = xpulp.p.abs %a : (!r) -> !r
  // CHECK-NEXT: xpulp.p.lw.indexed %p, %a :
  %4 = xpulp.p.lw.indexed %p, %a : (!r, !r) -> !r
  // CHECK-NEXT: xpulp.spill %a to 2 :
  xpulp.spill %a to 2 : !r
  // CHECK-NEXT: xpulp.reload 2 :
  %5 = xpulp.reload 2 : !r
  riscv_func.return
}
