"""Everything between an imported `tf` module and allocated kernels. See `pipeline`."""
