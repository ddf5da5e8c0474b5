"""The ops and types of every stage: `tf` and `quant`, then `npu`, then `xpulp`."""
