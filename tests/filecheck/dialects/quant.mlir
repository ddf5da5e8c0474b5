// RUN: ROUNDTRIP

// CHECK: @per_tensor(!quant.uniform<i8:f32, 0.5:-128>, !quant.uniform<u8:f32, 0.003921569>)
func.func private @per_tensor(!quant.uniform<i8:f32, 5.0e-1:-128>, !quant.uniform<u8:f32, 0.00392156886:0>)

// CHECK: @per_axis(!quant.uniform<i8:f32:3, {0.5, 0.25:7}>)
func.func private @per_axis(!quant.uniform<i8:f32:3, {0.5, 0.25:7}>)
