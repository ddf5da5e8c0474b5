// RUN: ROUNDTRIP

// CHECK: npu.layer @l "model/conv" is "Conv2D" shape [1, 4, 4, 4] macs 256
npu.layer @l "model/conv" is "Conv2D" shape [1, 4, 4, 4] macs 256

!x = tensor<1x4x4x4xi8>

// CHECK-LABEL: @tensors
func.func @tensors(%x: !x, %v: tensor<8xi8>, %w: tensor<1x100xi8>, %d: tensor<2x68xi8>, %m: tensor<1x64xi8>, %bytes: tensor<256xi8>, %words: tensor<1024xi8>, %terms: tensor<2060xi8>) {
  // CHECK-NEXT: npu.conv2d %x, %w channels 4 strides [2, 2] groups [4, 4] requantize split in @l :
  %0 = npu.conv2d %x, %w channels 4 strides [2, 2] groups [4, 4] requantize split in @l : (!x, tensor<1x100xi8>) -> tensor<1x2x2x4xi8>
  // CHECK-NEXT: npu.depthwise %x, %d padding [1, 1] with -5 requantize wide in @l :
  %1 = npu.depthwise %x, %d padding [1, 1] with -5 requantize wide in @l : (!x, tensor<2x68xi8>) -> tensor<1x2x4x4xi8>
  // CHECK-NEXT: npu.matvec %v, %m channels 3 requantize uniform in @l :
  %2 = npu.matvec %v, %m channels 3 requantize uniform in @l : (tensor<8xi8>, tensor<1x64xi8>) -> tensor<3xi8>
  // CHECK-NEXT: npu.avg_pool %x ksize [4, 4] strides [1, 1] limits [0, 127] in @l :
  %3 = npu.avg_pool %x ksize [4, 4] strides [1, 1] limits [0, 127] in @l : (!x) -> tensor<1x1x1x4xi8>
  // CHECK-NEXT: npu.max_pool %x ksize [2, 2] strides [1, 1] padding [0, 1, 0, 1] limits [0, 127] in @l :
  %4 = npu.max_pool %x ksize [2, 2] strides [1, 1] padding [0, 1, 0, 1] limits [0, 127] in @l : (!x) -> !x
  // CHECK-NEXT: npu.add %x, %x terms [3, 5, 4, 3] limits [-128, 127] in @l :
  %5 = npu.add %x, %x terms [3, 5, 4, 3] limits [-128, 127] in @l : (!x, !x) -> !x
  // CHECK-NEXT: npu.table_add %x, %x, %terms in @l :
  %6 = npu.table_add %x, %x, %terms in @l : (!x, !x, tensor<2060xi8>) -> !x
  // CHECK-NEXT: npu.look_up %x, %bytes in @l :
  %7 = npu.look_up %x, %bytes in @l : (!x, tensor<256xi8>) -> !x
  // CHECK-NEXT: npu.softmax %x, %words in @l :
  %8 = npu.softmax %x, %words in @l : (!x, tensor<1024xi8>) -> !x
  // CHECK-NEXT: npu.reshape %x : (tensor<1x4x4x4xi8>) -> tensor<64xi8>
  %9 = npu.reshape %x : (!x) -> tensor<64xi8>
  // CHECK-NEXT: npu.part %x at 16 : (tensor<1x4x4x4xi8>) -> tensor<3x16xi8>
  %part = npu.part %x at 16 : (!x) -> tensor<3x16xi8>
  // CHECK-NEXT: npu.copy %v to [3, 4] axes [1] from [1] by [2] in @l :
  %copy = npu.copy %v to [3, 4] axes [1] from [1] by [2] in @l : (tensor<8xi8>) -> tensor<3x4xi8>
  // CHECK-NEXT: npu.concat %x, %x axis 3 in @l :
  %joined = npu.concat %x, %x axis 3 in @l : (!x, !x) -> tensor<1x4x4x8xi8>
  // CHECK-NEXT: npu.group tile [4] home l1 double_buffer prefetch : tensor<11xi8> {
  // CHECK-NEXT:   %p = npu.pad %v by [1, 2] with -3 in @l :
  // CHECK-NEXT:   npu.yield %p
  %10 = npu.group tile [4] home l1 double_buffer prefetch : tensor<11xi8> {
    %p = npu.pad %v by [1, 2] with -3 in @l : (tensor<8xi8>) -> tensor<11xi8>
    npu.yield %p : tensor<11xi8>
  }
  func.return
}

// CHECK-LABEL: @wide_weights
func.func @wide_weights(%x: !x, %v: tensor<8xi8>, %o: tensor<1x44xi8>, %r: tensor<1x76xi8>, %d: tensor<2x52xi8>, %c: tensor<8x24xi8>, %m: tensor<1x68xi8>) {
  // CHECK-NEXT: npu.conv2d %x, %o channels 4 offset -9 unsigned requantize narrow_shared in @l :
  %0 = npu.conv2d %x, %o channels 4 offset -9 unsigned requantize narrow_shared in @l : (!x, tensor<1x44xi8>) -> !x
  // CHECK-NEXT: npu.conv2d %x, %r channels 4 repeats 1 requantize narrow_shared in @l :
  %1 = npu.conv2d %x, %r channels 4 repeats 1 requantize narrow_shared in @l : (!x, tensor<1x76xi8>) -> !x
  // CHECK-NEXT: npu.depthwise %x, %d padding [2, 2] dilations [1, 2] across doubles requantize narrow_shared in @l :
  %2 = npu.depthwise %x, %d padding [2, 2] dilations [1, 2] across doubles requantize narrow_shared in @l : (!x, tensor<2x52xi8>) -> tensor<1x2x4x4xi8>
  // CHECK-NEXT: npu.channelwise %x, %c ksize [1, 5] padding [2, 2] with 3 multiplier 2 across offset 128 requantize narrow in @l :
  %3 = npu.channelwise %x, %c ksize [1, 5] padding [2, 2] with 3 multiplier 2 across offset 128 requantize narrow in @l : (!x, tensor<8x24xi8>) -> tensor<1x4x4x8xi8>
  // CHECK-NEXT: npu.matvec %v, %m channels 3 offset requantize uniform in @l :
  %4 = npu.matvec %v, %m channels 3 offset requantize uniform in @l : (tensor<8xi8>, tensor<1x68xi8>) -> tensor<3xi8>
  func.return
}

// CHECK-LABEL: @images
func.func @images(%x: tensor<1x4x4x3xi8>, %t: tensor<7x16xi8>) {
  // CHECK-NEXT: npu.invert %x mask 128 in @l :
  %0 = npu.invert %x mask 128 in @l : (tensor<1x4x4x3xi8>) -> tensor<1x4x4x3xi8>
  // CHECK-NEXT: npu.patches %x ksize [3, 3] strides [1, 1] dilations [1, 1] in @l :
  %1 = npu.patches %x ksize [3, 3] strides [1, 1] dilations [1, 1] in @l : (tensor<1x4x4x3xi8>) -> tensor<1x2x2x28xi8>
  // CHECK-NEXT: npu.bilinear %x, %t, %t slope [37449, 0, 2] unsigned floats in @l :
  %2 = npu.bilinear %x, %t, %t slope [37449, 0, 2] unsigned floats in @l : (tensor<1x4x4x3xi8>, tensor<7x16xi8>, tensor<7x16xi8>) -> tensor<1x7x7x3xi8>
  func.return
}

!near = memref<16xi8, #npu<memory l1>>
!far = memref<64xi8, #npu<memory l2>>

// CHECK-LABEL: @buffers
func.func @buffers(%x: !x) -> !x {
  // CHECK-NEXT: %far = npu.port %x : (tensor<1x4x4x4xi8>) -> memref<64xi8, #npu<memory l2>>
  %far = npu.port %x : (!x) -> !far
  // CHECK-NEXT: npu.constant at 8 dense<1> : tensor<64xi8> -> memref<64xi8, #npu<memory l2>>
  %c = npu.constant at 8 dense<1> : tensor<64xi8> -> !far
  // CHECK-NEXT: %near = npu.alloc at 768 : memref<16xi8, #npu<memory l1>>
  %near = npu.alloc at 768 : !near
  // CHECK-NEXT: %load = npu.load %near[0], %far[4] sizes [4, 4] strides [16, 1] :
  %load = npu.load %near[0], %far[4] sizes [4, 4] strides [16, 1] : !near, !far
  // CHECK-NEXT: npu.wait %load
  npu.wait %load
  // CHECK-NEXT: npu.barrier
  npu.barrier
  // CHECK-NEXT: npu.launch @fill(%near) at [0] counts [1, 4] steps [0], [4] in @l :
  npu.launch @fill(%near) at [0] counts [1, 4] steps [0], [4] in @l : !near
  // CHECK-NEXT: npu.observe %near[0] sizes [16] strides [1] origin [16] of [64] in @l :
  npu.observe %near[0] sizes [16] strides [1] origin [16] of [64] in @l : !near
  // CHECK-NEXT: npu.store %near[0], %far[48] sizes [16] strides [1] :
  %store = npu.store %near[0], %far[48] sizes [16] strides [1] : !near, !far
  // CHECK-NEXT: npu.free %near :
  npu.free %near : !near
  // CHECK-NEXT: npu.result %far :
  %y = npu.result %far : (!far) -> !x
  func.return %y : !x
}

// CHECK: npu.kernel @fill "fill" {lanes = 4 : i64, value = 0 : i64, steps = array<i64: 4>}
npu.kernel @fill "fill" {lanes = 4, value = 0, steps = array<i64: 4>}
