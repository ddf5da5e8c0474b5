// RUN: VERIFY

// CHECK: values that are updated in place must share a register
riscv_func.func @f(%a: !riscv.reg<a0>) {
  %0 = xpulp.p.mac %a, %a, %a : (!riscv.reg<a0>, !riscv.reg<a0>, !riscv.reg<a0>) -> !riscv.reg<a1>
  riscv_func.return
}

// -----
// CHECK: the increment must fit 12 bits
riscv_func.func @f(%a: !riscv.reg) {
  %0, %1 = xpulp.p.lw %a plus 2048 : (!riscv.reg) -> (!riscv.reg, !riscv.reg)
  riscv_func.return
}

// -----
// CHECK: a hardware loop holds one more at most, and no branch
riscv_func.func @f(%n: !riscv.reg) {
  xpulp.loop %n : (!riscv.reg) -> () {
    xpulp.loop %n : (!riscv.reg) -> () {
      xpulp.loop %n : (!riscv.reg) -> () {
        xpulp.yield
      }
      xpulp.yield
    }
    xpulp.yield
  }
  riscv_func.return
}

// -----
// CHECK: each carried value needs an operand, an argument, a yield and a result
riscv_func.func @f(%n: !riscv.reg) {
  %0 = xpulp.loop %n carrying %n : (!riscv.reg, !riscv.reg) -> !riscv.reg {
    xpulp.yield
  }
  riscv_func.return
}
