// RUN: VERIFY

// CHECK: the weights must be 1x100
func.func @f(%x: tensor<1x4x4x4xi8>, %w: tensor<1x96xi8>) {
  %0 = npu.conv2d %x, %w channels 4 requantize split in @l : (tensor<1x4x4x4xi8>, tensor<1x96xi8>) -> tensor<1x4x4x4xi8>
  func.return
}

// -----
// CHECK: the tile's last size must be a multiple of 4
!x = tensor<1x2x2x8xi8>
func.func @f(%x: !x) {
  %0 = npu.group tile [1, 2, 2, 3] home l2 : !x {
    %1 = npu.max_pool %x ksize [1, 1] strides [1, 1] limits [0, 127] in @l : (!x) -> !x
    npu.yield %1 : !x
  }
  func.return
}

// -----
// CHECK: bytes 16..67 exceed a buffer of 64
func.func @f(%near: memref<16xi8, #npu<memory l1>>, %far: memref<64xi8, #npu<memory l2>>) {
  %0 = npu.load %near[0], %far[16] sizes [4, 4] strides [16, 1] : memref<16xi8, #npu<memory l1>>, memref<64xi8, #npu<memory l2>>
  func.return
}

// -----
// CHECK: expected a buffer in l1, not in l2
func.func @f(%far: memref<64xi8, #npu<memory l2>>) {
  npu.launch @fill(%far) at [0] counts [1, 4] steps [0], [4] in @l : memref<64xi8, #npu<memory l2>>
  func.return
}

// -----
// CHECK: the number of bytes must not change
func.func @f(%x: tensor<8xi8>) {
  %0 = npu.reshape %x : (tensor<8xi8>) -> tensor<3x3xi8>
  func.return
}

// -----
// CHECK: passes, an offset and repeats exclude each other
func.func @f(%x: tensor<1x4x4x4xi8>, %w: tensor<1x76xi8>) {
  %0 = npu.conv2d %x, %w channels 4 offset 3 repeats 1 requantize narrow_shared in @l : (tensor<1x4x4x4xi8>, tensor<1x76xi8>) -> tensor<1x4x4x4xi8>
  func.return
}

// -----
// CHECK: it can't slide over this padding
func.func @f(%x: tensor<1x4x4x4xi8>, %w: tensor<4x20xi8>) {
  %0 = npu.channelwise %x, %w ksize [1, 2] padding [2, 0] across requantize narrow in @l : (tensor<1x4x4x4xi8>, tensor<4x20xi8>) -> tensor<1x4x5x4xi8>
  func.return
}
