// RUN: xdsl-opt %s -p xpulp-allocate-registers,xpulp-check-registers | filecheck %s

!r = !riscv.reg

// CHECK-LABEL: @copies_what_is_still_needed
// CHECK-NEXT: %[[COPY:.*]] = riscv.mv %{{.*}} : (!riscv.reg<a0>) -> !riscv.reg<a1>
// CHECK-NEXT: xpulp.p.mac %[[COPY]], {{.*}} -> !riscv.reg<a1>
// CHECK-NEXT: riscv.add {{.*}} : (!riscv.reg<a1>, !riscv.reg<a0>) -> !riscv.reg<a0>
riscv_func.func @copies_what_is_still_needed(%a: !riscv.reg<a0>) {
  %0 = xpulp.p.mac %a, %a, %a : (!riscv.reg<a0>, !riscv.reg<a0>, !riscv.reg<a0>) -> !r
  %1 = riscv.add %0, %a : (!r, !riscv.reg<a0>) -> !r
  riscv_func.return
}

// CHECK-LABEL: @swaps_through_a_third_register
// CHECK: ^body
// CHECK-COUNT-3: riscv.mv
// CHECK-NEXT: xpulp.yield
riscv_func.func @swaps_through_a_third_register(%n: !riscv.reg<a0>) {
  %a = rv32.li 1 : !r
  %b = rv32.li 2 : !r
  %0, %1 = xpulp.loop %n carrying %a, %b : (!riscv.reg<a0>, !r, !r) -> (!r, !r) {
  ^body(%x: !r, %y: !r):
    xpulp.yield %y, %x : !r, !r
  }
  riscv_func.return
}
