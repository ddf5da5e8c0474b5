// RUN: xdsl-opt %s -p xpulp-fill-stalls | filecheck %s

!r = !riscv.reg

// CHECK-LABEL: @hoists_a_load
// CHECK-NEXT: xpulp.p.lw
// CHECK-NEXT: xpulp.p.abs
// CHECK-NEXT: riscv.add
riscv_func.func @hoists_a_load(%p: !r, %a: !r) {
  %0 = xpulp.p.abs %a : (!r) -> !r
  %1, %2 = xpulp.p.lw %p : (!r) -> (!r, !r)
  %3 = riscv.add %0, %1 : (!r, !r) -> !r
  riscv_func.return
}

// CHECK-LABEL: @keeps_a_load_below_a_store
// CHECK-NEXT: xpulp.p.sw
// CHECK-NEXT: xpulp.p.lw
// CHECK-NEXT: xpulp.p.abs
// CHECK-NEXT: riscv.add
riscv_func.func @keeps_a_load_below_a_store(%p: !r, %q: !r, %a: !r) {
  %0 = xpulp.p.sw %a, %q : (!r, !r) -> !r
  %1, %2 = xpulp.p.lw %p : (!r) -> (!r, !r)
  %3 = riscv.add %1, %1 : (!r, !r) -> !r
  %4 = xpulp.p.abs %a : (!r) -> !r
  riscv_func.return
}
