"""From `npu` on tensors to `npu` on buffers: groups, tiles, transfers and memory."""
