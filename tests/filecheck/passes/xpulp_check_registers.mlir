// RUN: not gapforge-opt %s -p xpulp-check-registers 2>&1 | filecheck %s

// Right in the first iteration, and wrong in the second.
// CHECK: error: kernel @f, at xpulp.p.abs: a1 no longer holds its value
riscv_func.func @f(%n: !riscv.reg<a0>, %a: !riscv.reg<a1>) {
  xpulp.loop %n : (!riscv.reg<a0>) -> () {
    %0 = xpulp.p.abs %a : (!riscv.reg<a1>) -> !riscv.reg<a1>
    xpulp.yield
  }
  riscv_func.return
}
