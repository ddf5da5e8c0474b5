"""Runs an ELF for the chip, instruction by instruction. It knows nothing of the compiler."""
