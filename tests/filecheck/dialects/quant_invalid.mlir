// RUN: VERIFY

// CHECK: scales must be positive and finite
func.func private @f(!quant.uniform<i8:f32, 0.0>)

// -----
// CHECK: zero points must lie in -128..127
func.func private @f(!quant.uniform<i8:f32, 0.5:128>)

// -----
// CHECK: the storage type must be i8, u8, i16, u16 or i32
func.func private @f(!quant.uniform<i7:f32, 0.5>)
